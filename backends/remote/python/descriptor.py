"""DLPack descriptors, for adapters on the base in adapter.py."""

from memspace.base.descriptor import *  # noqa: F403
