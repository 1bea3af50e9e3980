# dgx-1 with published measurements in place of datasheet rates.
# https://github.com/openhackathons-org/nways_multi_gpu (single_node_topology.ipynb)
# Any figure without a mark is assumed, as in dgx-1.
version: 1
name: dgx-1-measured
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0..7, kind: gpu, default: hbm$i}
spaces:
  # A socket's memory forwards because it stands for the socket's bus too. copy_overhead is fitted
  # to staged copies.
  - {name: ram0..1, kind: unpinned_host, capacity: 256 GB, bandwidth: 68 GB/s, copy_overhead: 8.75 us, forwards: true, devices: [cpu]}
  - {name: pinned0..1, kind: pinned_host, backed_by: ram$i, copy_overhead: 8.75 us, devices: [cpu, gpu*]}
  - {name: hbm0..7, kind: device, capacity: 16 GB, bandwidth: 785 GB/s, copy_overhead: 1.62 us, devices: [gpu$i]}  # bandwidth and copy_overhead measured
switches:
  - {name: pcie0..3}
links:
  - {between: [ram0, ram1], bandwidth: 38.4 GB/s}  # assumed
  - {between: [pcie$i, ram$(i/2)], count: 4, bandwidth: 15.75 GB/s, both_ways: 19.1 GB/s}  # both_ways fitted
  - {between: [hbm$i, pcie$(i/2)], count: 8, bandwidth: 15.75 GB/s, both_ways: 14.35 GB/s, latency: 0.25 us}  # both_ways fitted
  # The cube mesh is a ring of doubled NVLinks and a ring of single ones.
  - {ring: [hbm0, hbm3, hbm2, hbm1, hbm5, hbm6, hbm7, hbm4], bandwidth: 48.4 GB/s, latency: 0.39 us}  # bandwidth measured; latency fitted
  - {ring: [hbm0, hbm1, hbm3, hbm7, hbm5, hbm4, hbm6, hbm2], bandwidth: 24.25 GB/s}  # measured
no_peer:  # pairs on different sockets without an NVLink
  - [hbm0, hbm5]
  - [hbm0, hbm6]
  - [hbm0, hbm7]
  - [hbm1, hbm4]
  - [hbm1, hbm6]
  - [hbm1, hbm7]
  - [hbm2, hbm4]
  - [hbm2, hbm5]
  - [hbm2, hbm7]
  - [hbm3, hbm4]
  - [hbm3, hbm5]
  - [hbm3, hbm6]
