# NumPy 2.5 and PyTorch 2.16 in one process, on the CPU. Each reason is a heading of docs/findings.md.
version: 1
include: [numpy-2.5.yaml, torch-2.16.yaml]
known:
  - cause: view.elements put
    via: [dlpack, dlpack.device]
    message: elements differ
    reason: The export of a negated view has the wrong sign
    also:
      # The view is blamed if it was wrong first, by the sign of a complex zero.
      - cause: view.elements view
        type: [c64, c128]
        message: elements differ
  - cause: alias.required put mode=alias
    via: object.asarray
    message: storage of its own
    reason: PyTorch's asarray copies a NumPy array without axes when told not to
