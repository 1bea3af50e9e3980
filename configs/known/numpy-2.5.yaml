# NumPy 2.5 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    reason: Assignment between overlapping vectors of different steps is silently wrong
