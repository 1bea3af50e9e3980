"""An executable specification of accelerator memory. docs/python.md describes this package.

pytest imports it in every run, for its plugin, so it imports nothing large until that is used.
"""

from typing import TYPE_CHECKING, Any

from memspace.commands import Error, InputError, Unavailable, check, run
from memspace.reports import Failure, Report, Rule

if TYPE_CHECKING:
    from memspace.base import COPY, Adapter, Array, Layout, Unsupported, Window, index_at

__all__ = ["COPY", "Adapter", "Array", "Layout", "Unsupported", "Window", "index_at"]
__all__ += ["Error", "Failure", "InputError", "Report", "Rule", "Unavailable", "check", "run"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'memspace' has no attribute '{name}'")
    from memspace import base

    return getattr(base, name)
