# gh200 with published measurements in place of datasheet rates.
# https://github.com/dnhkng/dnhkng.github.io (_posts/2026-04-25-gh200-benchmarking.md)
# Any figure without a mark is assumed, as in gh200.
version: 1
name: gh200-measured
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0, kind: gpu, default: hbm0}
spaces:
  # Both rates are fitted to copies from and to the GPU, which the link may limit instead.
  - {name: ram0, kind: unpinned_host, capacity: 480 GB, read_bandwidth: 377 GB/s, write_bandwidth: 297 GB/s, devices: [cpu, gpu0]}
  - {name: pinned0, kind: pinned_host, backed_by: ram0, devices: [cpu, gpu0]}
  - {name: hbm0, kind: device, capacity: 96 GB, bandwidth: 3728 GB/s, devices: [cpu, gpu0]}  # bandwidth measured
links:
  - {between: [ram0, hbm0], bandwidth: 450 GB/s}  # NVLink-C2C
