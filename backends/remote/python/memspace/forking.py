"""Children that share the libraries that their parent has imported."""

import ctypes
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import NoReturn

PR_SET_PDEATHSIG = 1


def leave(status: int) -> NoReturn:
    """Skips the interpreter's shutdown, during which a library's threads may call into Python."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def fork(work: Callable[[], int]) -> int:
    """Starts a child that exits with the status that `work` returns, or dies with its parent."""
    with warnings.catch_warnings():
        # The only threads so far are those of a BLAS, which expects forks.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        try:
            leave(work())
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            leave(1)
    return child


def ending_of(status: int) -> str:
    """`status` is minus the signal, for a process that was killed."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
