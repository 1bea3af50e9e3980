# Warp 1.20 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.values import
    reason: from_dlpack ignores a descriptor's byte offset
    also:
      - cause: layout.honest import
        message: [elements differ, overlap each other]
      - cause: alias.honest import
        message: expected new storage
      - cause: alias.required import
        message: expected the result at byte
      - cause: life.released import mode=may-alias
        message: never released
  - cause: error.survives put
    message: killed by signal
    reason: A stride of 2 GiB or more crashes the process or reaches the wrong element
    also:
      - cause: error.survives copy
        message: killed by signal
      - cause: error.survives fill
        message: killed by signal
      - cause: error.survives slice
        message: killed by signal
      - cause: error.survives import
        message: killed by signal
      - cause: limits.size put
        message: elements differ
      - cause: limits.size copy
        message: elements differ
      - cause: limits.size fill
        message: elements differ
      - cause: limits.size slice
        message: elements differ
      - cause: limits.size import
        message: elements differ
  - cause: view.elements view from=buffer
    message: "expected *], got *0*]"
    reason: A slice with a negative step is silently empty
  - cause: copy.overlap copy
    reason: copy between overlapping views is silently wrong
  - cause: copy.convert copy
    via: [assign, copy]
    message: elements differ
    reason: An array over big-endian NumPy memory is taken as little-endian
