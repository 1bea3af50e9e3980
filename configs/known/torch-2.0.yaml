# PyTorch 2.0 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: copy.overlap copy
    message: elements differ
    reason: copy_ between overlapping views is silently wrong
    also:
      - cause: error.clean copy
        via: assign
        type: [s32, s64]
        message: elements differ
  - cause: error.survives import
    message: signal 6
    reason: Importing negative strides aborts the process
  - cause: error.survives
    type: c128
    message: signal 11
    reason: A complex128 array off a 16-byte boundary crashes the process
  - cause: layout.honest put mode=may-alias
    via: to
    reason: to ignores its memory format unless it must copy
  - cause: copy.values import
    reason: from_dlpack ignores the byte offset
    also:
      - cause: alias.honest import
      - cause: alias.required import
      - cause: layout.honest import
  - cause: life.released import
    reason: An import with a null pointer is never released
  - cause: life.released free
    reason: A refused export holds its tensor for ever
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
  - cause: view.elements copy from=buffer same-space
    message: elements differ
    reason: A copy from a tensor's own conjugate does nothing
  - cause: copy.values copy
    via: out
    reason: cat with a window as its out writes nothing
  - cause: copy.convert
    message: neg_cpu*Bool
    reason: A negated view cannot be converted to bool
  - cause: copy.values copy
    via: copy_
    message: elements differ
    reason: A scatter under a mask fills a column-major tensor in the order of its memory
