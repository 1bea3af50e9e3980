# NumPy 2.5 and JAX 0.12.2 in one process, on the CPU. Each reason is a heading of docs/findings.md.
version: 1
include: [numpy-2.5.yaml, jax-0.12.2.yaml]
known:
  - cause: copy.fresh put mode=copy
    via: object.device_put
    reason: A forced upload aliases an aligned NumPy array
  - cause: alias.required put mode=alias
    via: [object.asarray, buffer]
    reason: asarray copies when told not to
  - cause: alias.required put mode=alias from=buffer cross-space
    message: storage of its own
    via: [array, object.array]
    reason: JAX hands NumPy a copy of a column-major array when told not to copy
    also:
      - cause: alias.honest put mode=may-alias from=buffer cross-space
        message: expected new storage
        via: [array, object.array, object.asarray]
