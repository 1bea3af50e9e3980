"""Offers one library over the protocol of docs/protocol.md: `python serve.py jax`.

The library is imported once, and used only in a forked server. If that dies, a request is answered
with `broken`, and the next `hello` gets a new server at once. So a library that crashes often can
still be checked.
"""

import atexit
import ctypes
import json
import mmap
import os
import signal
import sys
import traceback
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn, TextIO

import blame
from blame import Origin
from memspace import loading

Json = dict[str, Any]

VERSION = 1
PACKAGES = {
    "cupy": "cupy-cuda12x",
    "dpctl": "dpctl intel-opencl-rt intel-sycl-rt",
    "torch": "torch numpy",
}
PR_SET_PDEATHSIG = 1
# What the server is doing, in a byte that outlives it.
ANSWERING, WAITING, EXITING = range(3)


def adapter_error(text: str) -> Json:
    """Names the adapter, which a traceback that ends in the base may not."""
    return {"adapter_error": f"in {sys.argv[1]}_adapter.py or the modules that it uses:\n{text}"}


def send(replies: TextIO, reply: Json) -> None:
    try:
        line = json.dumps(reply, allow_nan=False)
    except (TypeError, ValueError) as error:
        line = json.dumps(adapter_error(f"a reply is no JSON ({error}): {reply!r:.2000}"))
    replies.write(line + "\n")
    replies.flush()


def await_hello() -> bool:
    return any(json.loads(line)["op"] == "hello" for line in sys.stdin)


def lacks_library(error: Exception) -> bool:
    """Whether an adapter's import failed for want of NumPy, or of the library it is named for."""
    if not isinstance(error, ImportError) or blame.last_instruction(error) != "IMPORT_NAME":
        return False
    modules = [entry.tb_frame.f_globals.get("__name__", "") for entry in blame.entries(error)]
    names = [name.removesuffix("_adapter") for name in modules if name.endswith("_adapter")]
    return error.name in ("numpy", *names)


def failure_to_start(library: str, error: Exception) -> Json:
    origin = Origin.MISTAKE if isinstance(error, SyntaxError) else blame.origin(error)
    if isinstance(error, loading.NotFound):
        why = str(error)
    elif isinstance(error, ImportError) and (origin != Origin.MISTAKE or lacks_library(error)):
        why = (
            f"{sys.executable} cannot run {library} ({error}); install it with "
            f"`{sys.executable} -m pip install {PACKAGES.get(library, library)}`, "
            "or name another interpreter with --python"
        )
    elif isinstance(error, LookupError) and origin == Origin.RAISE:
        why = str(error)
    elif origin == Origin.LIBRARY:
        why = f"{library} does not start:\n{blame.report(error)}"
    else:
        return adapter_error(blame.report(error))
    return {"version": VERSION, "unavailable": why}


def answer(adapter: Any, request: Json) -> Json:
    try:
        reply: Json = adapter.answer(request)
    except Exception as error:
        # The library failed where no refusal is possible, which ends the server as a crash does.
        if blame.origin(error) == Origin.LIBRARY:
            raise
        return adapter_error(blame.report(error))
    return reply


def serve(library: str, module: ModuleType, replies: TextIO, state: mmap.mmap) -> int:
    """Answers a hello that has been read, and all that follows. Returns the exit status."""
    unraised = blame.catch_unraisable()

    def reply_with(reply: Json) -> None:
        state[0] = WAITING
        send(replies, adapter_error(unraised.pop(0)) if unraised else reply)

    try:
        adapter = module.make()
        greeting = {"version": VERSION, **adapter.greeting()}
    except Exception as error:  # noqa: BLE001
        reply_with(failure_to_start(library, error))
    else:
        reply_with(greeting)
        for line in sys.stdin:
            state[0] = ANSWERING
            reply_with(answer(adapter, json.loads(line)))
    state[0] = EXITING
    atexit._run_exitfuncs()
    sys.stderr.writelines(f"An error in the adapter itself:\n{text}" for text in unraised)
    return 1 if unraised else 0


def leave(status: int) -> NoReturn:
    """Skips the interpreter's shutdown, during which a library's threads may call into Python."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def run_server(library: str, module: ModuleType, replies: TextIO) -> tuple[int, int]:
    """Its exit status, or minus the signal that killed it, and what it was doing."""
    state = mmap.mmap(-1, 1)
    state[0] = ANSWERING
    with warnings.catch_warnings():
        # The only threads so far are those of a BLAS, which expects forks.
        warnings.simplefilter("ignore", DeprecationWarning)
        server = os.fork()
    if server == 0:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        try:
            leave(serve(library, module, replies, state))
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            leave(1)
    return os.waitstatus_to_exitcode(os.waitpid(server, 0)[1]), state[0]


def main(library: str) -> int:
    # Whatever the library prints goes to standard error, and cannot be taken for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if not await_hello():
        return 0
    try:
        module: Any = SimpleNamespace(make=loading.load(library))
    except Exception as error:  # noqa: BLE001
        send(replies, failure_to_start(library, error))
        return 0
    sys.stdout.flush()
    while (end := run_server(library, module, replies)) != (0, EXITING):
        status, state = end
        if status >= 0:
            how = f"exited with status {status}"
        else:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        ending = f"the process that ran {library} {how}"
        # Each death is told once: to the request in hand, to the next one, or in the exit status.
        if state == EXITING or (state == WAITING and not sys.stdin.readline()):
            print(ending, file=sys.stderr)
            return 128 - status if status < 0 else status or 1
        send(replies, {"broken": ending})
        if not await_hello():
            break
    return 0


if __name__ == "__main__":
    leave(main(sys.argv[1]))
