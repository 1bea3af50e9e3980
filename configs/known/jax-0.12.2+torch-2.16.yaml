# JAX 0.12.2 and PyTorch 2.16 in one process, on the CPU. Each reason is a heading of docs/findings.md.
version: 1
include: [jax-0.12.2.yaml, torch-2.16.yaml]
known:
  - cause: alias.required put mode=alias
    via: [object.asarray, buffer]
    reason: asarray copies when told not to
  - cause: view.elements put
    via: [dlpack, dlpack.device]
    message: elements differ
    reason: The export of a negated view has the wrong sign
  - cause: layout.honest put
    via: object.asarray
    reason: PyTorch's asarray reads a JAX array as flat bytes of another type
  - cause: alias.donate put mode=donate
    message: elements differ
    reason: A tensor made from a buffer lets go of the export, and reads freed memory
