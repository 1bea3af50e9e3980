# dgx-h100 with published measurements in place of datasheet rates.
# GPUs and peers: https://github.com/NVIDIA/nccl/issues/1264
# Host link, by nvbandwidth on eight H800s: https://github.com/liguodongiot/llm-action
# Any figure without a mark is assumed, as in dgx-h100.
version: 1
name: dgx-h100-measured
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0..7, kind: gpu, default: hbm$i}
spaces:
  # A socket's memory forwards because it stands for the socket's bus too. Bandwidth assumed.
  # So are the pageable rates, measured on an RTX 4090: https://github.com/NVlabs/cuda-oxide/pull/976
  - {name: ram0..1, kind: unpinned_host, capacity: 1 TB, bandwidth: 307 GB/s, pageable_upload: 18.4 GB/s, pageable_download: 12.3 GB/s, forwards: true, devices: [cpu]}
  - {name: pinned0..1, kind: pinned_host, backed_by: ram$i, devices: [cpu, gpu*]}
  - {name: hbm0..7, kind: device, capacity: 80 GB, bandwidth: 2495 GB/s, devices: [gpu$i]}  # bandwidth measured
switches:
  - {name: nvswitch}
links:
  - {between: [ram0, ram1], bandwidth: 96 GB/s}  # assumed
  - {between: [hbm$i, ram$(i/4)], count: 8, bandwidth: 55.2 GB/s}  # measured
  - {between: [hbm*, nvswitch], bandwidth: 376.6 GB/s}  # measured
