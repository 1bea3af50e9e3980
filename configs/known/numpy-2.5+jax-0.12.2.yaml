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
