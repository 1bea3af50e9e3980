"""The base of adapters that write Python. docs/adapters.md describes it."""

from memspace.base.adapter import COPY, Adapter
from memspace.base.arrays import Array, Layout, Sharding, Window, index_at
from memspace.base.host import Unsupported

__all__ = ["COPY", "Adapter", "Array", "Layout", "Sharding", "Unsupported", "Window", "index_at"]
