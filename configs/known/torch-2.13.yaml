# PyTorch 2.13 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    reason: copy_ between overlapping views is silently wrong
  - cause: error.survives import
    reason: Importing negative strides aborts the process
  - cause: error.survives put
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: error.survives copy
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: error.survives fill
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: error.survives slice
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: limits.size import from=descriptor
    reason: A scalar with a byte offset cannot be imported
