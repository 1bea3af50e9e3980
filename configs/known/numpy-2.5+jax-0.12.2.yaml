# NumPy 2.5 and JAX 0.12.2 in one process, on the CPU. Each reason is a heading of docs/findings.md.
version: 1
include: [numpy-2.5.yaml, jax-0.12.2.yaml]
known:
