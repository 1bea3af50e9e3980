# NVIDIA DGX H100: eight H100 SXM on NVSwitch, four to a socket. Datasheet figures, unless marked.
# Capacities and the 18 NVLinks: https://github.com/mlcommons/inference_results_v4.0
#   (closed/NVIDIA/systems/DGX-H100_H100-SXM-80GBx8_TRT.json)
# Bandwidths: https://github.com/stas00/ml-engineering (compute/accelerator, network)
version: 1
name: dgx-h100
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0..7, kind: gpu, default: hbm$i}
spaces:
  # A socket's memory forwards because it stands for the socket's bus too. Bandwidth assumed.
  # So are the pageable rates, measured on an RTX 4090: https://github.com/NVlabs/cuda-oxide/pull/976
  - {name: ram0..1, kind: unpinned_host, capacity: 1 TB, bandwidth: 307 GB/s, pageable_upload: 18.4 GB/s, pageable_download: 12.3 GB/s, forwards: true, devices: [cpu]}
  - {name: pinned0..1, kind: pinned_host, backed_by: ram$i, devices: [cpu, gpu*]}
  - {name: hbm0..7, kind: device, capacity: 80 GB, bandwidth: 3350 GB/s, devices: [gpu$i]}
switches:
  - {name: nvswitch}
links:
  - {between: [ram0, ram1], bandwidth: 96 GB/s}  # assumed
  - {between: [hbm$i, ram$(i/4)], count: 8, bandwidth: 63 GB/s}
  - {between: [hbm*, nvswitch], bandwidth: 450 GB/s}
