# dpnp 0.20 on Intel's OpenCL CPU device. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: view.elements view from=buffer
    message: [expected the result at byte, can not accommodate]
    reason: view of a slice starts at the beginning of the whole array
  - cause: layout.honest import mode=copy
    message: overlap each other
    reason: from_dlpack's copy of a broadcast array has elements that overlap
  - cause: data.values fill
    message: "expected *-0"
    via: fill
    reason: fill with -0.0 writes +0.0
    also:
      - cause: limits.size fill
        message: "expected *-0"
        via: fill
  - cause: limits.size alloc
    message: does not fit in 63 bits
    reason: empty accepts a shape whose size overflows, and allocates too little
  - cause: limits.size fill
    message: read-only
    reason: from_dlpack makes an array without axes read-only
    also:
      - cause: limits.size copy
        message: read-only
      - cause: layout.equivalent fill
        message: read-only
      - cause: layout.equivalent copy
        message: read-only
  - cause: limits.size import
    message: __cinit__() takes exactly
    reason: from_dlpack fails on an empty array with a null pointer
  - cause: copy.values import mode=copy
    message: elements differ
    reason: from_dlpack with copy=True does not wait for pending writes to its source
    also:
      - cause: layout.honest import mode=copy
        message: elements differ
  - cause: copy.convert from=host
    message: elements differ
    reason: Assignment from a big-endian NumPy array does not swap its bytes
  - cause: layout.honest slice
    via: index
    message: "expected *], got *]"
    reason: A mask selects as many elements as its bytes add up to
  - cause: data.values fill
    message: Can not modify read-only
    reason: from_dlpack's copy of a read-only array is read-only
    also:
      - cause: copy.anywhere copy
        message: Can not modify read-only
  - cause: copy.convert
    message: got 2147483648
    reason: A float of over 2^31 becomes 2^31 as a uint32
  - cause: data.values read
    message: When changing to a larger dtype
    reason: A wider view cannot be read unless its whole allocation is a multiple of the new width
    also:
      - cause: layout.equivalent read
        message: When changing to a larger dtype
