"""Offers one adapter over the protocol of docs/protocol.md: `python serve.py jax`."""

import sys

from memspace.forking import leave
from memspace.serving import main

if __name__ == "__main__":
    leave(main(sys.argv[1]))
