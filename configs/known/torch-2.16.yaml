# PyTorch 2.16 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    message: elements differ
    reason: copy_ between overlapping views is silently wrong
  - cause: limits.size import
    message: Expected zero byte_offset
    reason: A scalar with a byte offset cannot be imported
  - cause: layout.honest put mode=may-alias
    via: to
    reason: to ignores its memory format unless it must copy
