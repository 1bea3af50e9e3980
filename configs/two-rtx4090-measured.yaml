# two-rtx4090 with published measurements in place of datasheet rates.
# https://gist.github.com/muellerzr/fbfabd0fc02ac259f0a47d6a51b36d0e
# Any figure without a mark is assumed, as in two-rtx4090.
version: 1
name: two-rtx4090-measured
devices:
  - {name: cpu, kind: cpu, default: ram0}
  - {name: gpu0..1, kind: gpu, default: hbm$i}
spaces:
  # bandwidth and copy_overhead are fitted to staged copies. Two uploads at once may be faster.
  - {name: ram0, kind: unpinned_host, capacity: 192 GiB, bandwidth: 24 GB/s, copy_overhead: 5.47 us, devices: [cpu]}
  - {name: pinned0, kind: pinned_host, backed_by: ram0, copy_overhead: 5.47 us, devices: [cpu, gpu*]}
  # GDDR6X, named hbm so that programs move between machines. Bandwidth and copy_overhead measured.
  - {name: hbm0..1, kind: device, capacity: 24 GB, bandwidth: 913.7 GB/s, copy_overhead: 1.32 us, devices: [gpu$i]}
links:
  - {between: [hbm*, ram0], bandwidth: 31 GB/s}
no_peer:
  - [hbm0, hbm1]
