# tinygrad 0.14 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: error.survives put
    message: signal 11
    reason: A from_blob tensor off a 16-byte boundary crashes the process
    also:
      - cause: error.survives copy
        message: signal 11
      - cause: error.survives fill
        message: signal 11
      - cause: error.survives slice
        message: signal 11
      - cause: error.survives compute
        message: signal 11
  - cause: copy.convert put
    type: pred
    message: elements differ
    reason: cast turns a true byte of 255 into the integer 255
