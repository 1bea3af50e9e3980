# NumPy 2.5 and PyTorch 2.16 in one process, on the CPU. Each reason is a heading of docs/findings.md.
version: 1
include: [numpy-2.5.yaml, torch-2.16.yaml]
known:
