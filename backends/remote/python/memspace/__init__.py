"""An executable specification of accelerator memory. docs/python.md describes this package.

pytest imports it in every run, for its plugin, so it imports nothing large until that is used.
"""

from memspace.commands import Error, InputError, Unavailable, check, run
from memspace.reports import Failure, Report, Rule

__all__ = ["Error", "Failure", "InputError", "Report", "Rule", "Unavailable", "check", "run"]
