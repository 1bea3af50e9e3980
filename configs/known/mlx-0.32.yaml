# MLX 0.32 on the CPU. Each reason is a heading of docs/findings.md.
version: 1
known:
  - cause: layout.honest put
    message: "expected f64*got f32"
    via: from_dlpack
    type: f64
    reason: from_dlpack turns MLX's own float64 array into float32
  - cause: copy.convert put
    type: pred
    message: elements differ
    reason: A conversion keeps a true byte other than 1
