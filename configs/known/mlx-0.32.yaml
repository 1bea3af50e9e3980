# MLX 0.32 on the CPU.
version: 1
known:
  - cause: layout.honest put
    message: "expected f64*got f32"
    via: from_dlpack
    type: f64
    reason: from_dlpack turns MLX's own float64 array into float32
