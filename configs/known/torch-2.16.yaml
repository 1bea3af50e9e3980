# PyTorch 2.16 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    message: elements differ
    reason: copy_ between overlapping views is silently wrong
    also:
      - cause: view.elements copy same-space
        message: ["expected -0, got 0 ", "expected 0, got -0 "]
      - cause: error.clean copy
        via: assign
        type: [s32, s64]
        message: elements differ
  - cause: limits.size import
    message: Expected zero byte_offset
    reason: A scalar with a byte offset cannot be imported
  - cause: layout.honest put mode=may-alias
    via: to
    reason: to ignores its memory format unless it must copy
  - cause: error.clean resize
    reason: A resize that is refused changes the shape all the same
    also:
      - cause: layout.honest put
        message: "expected *], got *]"
      - cause: layout.equivalent put
        message: setStorage*out of bounds
      - cause: layout.honest compute
        message: "expected *], got *]"
      - cause: error.survives read
        via: clone
        message: signal 11
  - cause: life.held resize
    reason: resize_ frees memory that has been exported
  - cause: life.held move
    reason: share_memory_ frees memory that has been exported
  - cause: view.elements export
    message: expected new storage
    reason: The export of a negated view has the wrong sign
    also:
      - cause: view.elements export
        message: elements differ
      - cause: layout.honest export from=buffer
        message: overlap each other
      - cause: copy.values import mode=alias
        message: elements differ
      - cause: copy.values import mode=may-alias
        message: elements differ
  - cause: view.elements
    type: [c64, c128]
    message: ["expected -0*, got 0", "expected 0*, got -0"]
    reason: The negation of a complex zero keeps its sign
    also:
      - cause: view.elements
        message: ["expected *-0i, got *+0i", "expected *+0i, got *-0i"]
  - cause: compile.same end
    via: functionalize
    message: elements differ
    reason: functionalize forgets that two of its inputs share memory
    also:
      - cause: compile.same copy
        message: elements differ
      - cause: compile.same compute
        message: elements differ
  - cause: compile.same end
    via: functionalize
    message: INTERNAL ASSERT FAILED*FunctionalTensorWrapper
    reason: functionalize fails an internal assertion on an out that is a view
  - cause: error.survives resize
    message: signal 11
    reason: resize_ of a tensor in shared memory crashes the process
  - cause: error.survives
    type: c128
    message: signal 11
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: compile.same end
    via: aot_eager
    message: "expected *i, got *i"
    reason: A compiled copy to the conjugate view of its source leaves the wrong sign
  - cause: copy.convert
    message: [neg_cpu*Bool, neg_cpu*Float8]
    reason: A negated view cannot be converted to bool
  - cause: compile.same end
    message: incorrect out shape after application of ViewMeta
    reason: A compiled function that writes to one view of an array cannot return a part of another
  - cause: compile.same end
    via: aot_eager
    message: elements differ
    reason: A compiled function misses that two inputs share memory through DLPack
  - cause: compile.same end
    message: setStorage*storage offset*out of bounds
    reason: A compiled function cannot write to a view of an input that was imported with a byte offset
