# NumPy 2.0 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    via: [assign, copyto]
    type: pred
    message: elements differ
    reason: Assignment under a mask that overlaps its target is silently wrong
    also:
      - cause: copy.bounds copy
        via: assign
        message: elements differ
  - cause: copy.overlap copy
    message: elements differ
    reason: Assignment between overlapping vectors of different steps is silently wrong
  - cause: copy.convert copy
    via: out
    message: Cannot cast
    reason: take refuses an out of a wider type
  - cause: error.survives copy
    via: assign
    type: s64
    message: signal 11
    reason: Assignment at positions that overlap their target crashes the process
