# Four RTX 5090 on two sockets, with rates chosen to match what nvbandwidth measured on them.
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0..3, kind: gpu, default: hbm$i}
spaces:
  - {name: ram0..1, kind: unpinned_host, read_bandwidth: 118.6 GB/s, write_bandwidth: 76.2 GB/s, forwards: true, devices: [cpu]}
  - {name: pinned0..1, kind: pinned_host, backed_by: ram$i, devices: [cpu, gpu*]}
  - {name: hbm0..3, kind: device, devices: [gpu$i]}
links:
  - {between: [ram0, ram1], bandwidth: 40 GB/s}
  - {between: [hbm$i, ram$(i/2)], count: 4, bandwidth: 56.4 GB/s, both_ways: 86 GB/s}
no_peer: [hbm*]
