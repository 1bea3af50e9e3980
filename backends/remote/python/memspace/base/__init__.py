"""The base of adapters that write Python. docs/adapters.md describes it."""

from memspace.base.adapter import COPY, Adapter
from memspace.base.arrays import Array, Layout, Window, index_at
from memspace.base.host import Unsupported

__all__ = ["COPY", "Adapter", "Array", "Layout", "Unsupported", "Window", "index_at"]
