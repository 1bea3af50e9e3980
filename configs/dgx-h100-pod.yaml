# Nodes like dgx-h100 on a rail-optimised network: GPU r of every node is on rail r, each rail has a
# leaf switch for each `group` nodes, and every leaf is linked to every spine. The figures of a node
# are those of dgx-h100. The network's are assumed: 400 Gb/s for each GPU, and no oversubscription.
version: 1
name: dgx-h100-pod
params:
  nodes: 64
  group: 32
  spines: 8
  nic: 50 GB/s
  uplink: 200 GB/s  # from one leaf to one spine
  gpus: $(8*nodes)
devices:
  - {name: cpu$i, count: $nodes, kind: cpu, default: ram$(2*i)}
  - {name: gpu$i, count: $gpus, kind: gpu, default: hbm$i}
spaces:
  - {name: ram$i, count: $(2*nodes), kind: unpinned_host, capacity: 1 TB, bandwidth: 307 GB/s, forwards: true, devices: [cpu$(i/2)]}
  - {name: pinned$i, count: $(2*nodes), kind: pinned_host, backed_by: ram$i, devices: [cpu$(i/2), gpu$(i/2*8)..$(i/2*8+7)]}
  - {name: hbm$i, count: $gpus, kind: device, capacity: 80 GB, bandwidth: 3350 GB/s, devices: [gpu$i]}
switches:
  - {name: nvswitch$i, count: $nodes}
  - {name: pcie$i, count: $gpus}  # joins a GPU, its network card and its socket
  - {name: leaf$i, count: $(8*((nodes+group-1)/group))}
  - {name: spine$i, count: $spines}
links:
  - {between: [ram$(2*i), ram$(2*i+1)], count: $nodes, bandwidth: 96 GB/s}
  - {between: [hbm$i, nvswitch$(i/8)], count: $gpus, bandwidth: 450 GB/s}
  - {between: [[hbm$i, ram$(i/4)], pcie$i], count: $gpus, bandwidth: 63 GB/s, latency: 0.5 us}
  - {between: [pcie$i, leaf$(i/(8*group)*8+i%8)], count: $gpus, bandwidth: $nic, latency: 1 us}
  - {between: [leaf*, spine*], bandwidth: $uplink, latency: 0.25 us}
