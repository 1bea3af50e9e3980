"""Offers one adapter over the protocol of docs/protocol.md.

The library is imported once, and used only in a forked server. If that dies, a request is answered
with `broken`, and the next `hello` gets a new server at once. So a library that crashes often can
still be checked. The parent also writes the scripts, for which it forks again.
"""

import atexit
import faulthandler
import json
import mmap
import os
import select
import socket
import sys
from collections.abc import Callable
from typing import Any, TextIO

from memspace import blame, loading
from memspace.blame import Origin
from memspace.forking import ending_of, fork

Json = dict[str, Any]

VERSION = 1
# For when an adapter does not say: it is on the first base, or NumPy is missing.
PACKAGES = {
    "jax": "jax",
    "cupy": "cupy-cuda12x",
    "dpctl": "dpctl intel-opencl-rt intel-sycl-rt",
    "torch": "torch numpy",
}
# What the server is doing, in a byte that outlives it. The spelling in hand follows, to a zero.
ANSWERING, WAITING, EXITING, GIVING_UP = range(4)
STATE_BYTES = 256
ENCODER = json.JSONEncoder(allow_nan=False)


def await_hello() -> bool:
    return any(json.loads(line)["op"] == "hello" for line in sys.stdin)


def lacks_library(error: Exception, library: str) -> bool:
    """Whether an adapter's import failed for want of NumPy, or of the library it is for."""
    if not isinstance(error, ImportError) or blame.last_instruction(error) != "IMPORT_NAME":
        return False
    modules = [entry.tb_frame.f_globals.get("__name__", "") for entry in blame.entries(error)]
    names = [name.removesuffix("_adapter").lstrip("_") for name in modules]
    return blame.LINES in modules or error.name in ("numpy", library, *names)


def writes_lines(adapter: type) -> bool:
    return any(base.__module__ == "memspace.base.adapter" for base in adapter.__mro__)


class Offer:
    def __init__(self, spec: str) -> None:
        self.spec = spec
        self.environment = dict(os.environ)
        self.package = PACKAGES.get(spec, "")
        self.make: Callable[[], Any]
        # Whatever the library prints goes to standard error, and cannot be taken for a reply.
        self.replies = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def adapter_error(self, text: str) -> Json:
        """Names the adapter, which a traceback that ends in the base may not."""
        is_flat = f"{self.spec}_adapter" in sys.modules or f"{self.spec}_adapter.py" in text
        name = f"{self.spec}_adapter.py" if is_flat else f"the adapter {self.spec}"
        return {"adapter_error": f"in {name} or the modules that it uses:\n{text}"}

    def send(self, reply: Json) -> None:
        try:
            line = ENCODER.encode(reply)
        except (TypeError, ValueError) as error:
            line = json.dumps(self.adapter_error(f"a reply is no JSON ({error}): {reply!r:.2000}"))
        self.replies.write(line + "\n")
        self.replies.flush()

    def failure_to_start(self, error: Exception) -> Json:
        # By its module's name, since the base would import NumPy.
        if type(error).__module__ == "memspace.base.declarations":
            return self.adapter_error(str(error))
        origin = Origin.MISTAKE if isinstance(error, SyntaxError) else blame.origin(error)
        if isinstance(error, loading.NotFound):
            why = str(error)
        elif isinstance(error, ImportError) and (
            origin != Origin.MISTAKE or lacks_library(error, self.spec)
        ):
            missing = (error.name or self.spec).partition(".")[0]
            package = self.package or missing
            if missing == "numpy" and "numpy" not in package.split():
                package += " numpy"
            why = (
                f"{sys.executable} cannot run {self.spec} ({error}); install it with "
                f"`{sys.executable} -m pip install {package}`, "
                "or name another interpreter with --python"
            )
        elif isinstance(error, LookupError) and origin == Origin.RAISE:
            why = str(error)
        elif origin == Origin.LIBRARY:
            why = f"{self.spec} does not start:\n{blame.report(error)}"
        else:
            return self.adapter_error(blame.report(error))
        return {"version": VERSION, "unavailable": why}

    def load(self) -> None:
        self.make = loading.load(self.spec)
        if isinstance(self.make, type) and writes_lines(self.make):
            self.package = self.make.package  # type: ignore[attr-defined]
            from memspace.base.session import imports_of

            exec(imports_of(self.make), {"__name__": blame.LINES})

    def answer(self, adapter: Any, request: Json, lines: bool) -> Json:
        try:
            reply: Json = adapter.answer(request)
        except Exception as error:
            # The first base's library failed where it cannot refuse, which ends it as a crash does.
            if not lines and blame.origin(error) == Origin.LIBRARY:
                raise
            return self.adapter_error(blame.report(error))
        return reply

    def started(self, state: mmap.mmap) -> Any:
        adapter = self.make()
        if not writes_lines(type(adapter)):
            return adapter
        from memspace.base.session import session_for

        def note_via(via: str) -> None:
            word = via.encode()[: STATE_BYTES - 2] + b"\0"
            state[1 : len(word) + 1] = word

        return session_for(adapter, note_via)

    def serve(self, state: mmap.mmap, parent: TextIO) -> int:
        """Answers a hello that has been read, and all that follows. Returns the exit status."""
        faulthandler.enable(all_threads=False)
        unraised = blame.catch_unraisable()

        def reply_with(reply: Json) -> None:
            state[:2] = bytes([WAITING, 0])
            self.send(self.adapter_error(unraised.pop(0)) if unraised else reply)

        try:
            adapter = self.started(state)
            greeting = {"version": VERSION, **adapter.greeting()}
        except Exception as error:  # noqa: BLE001
            reply_with(self.failure_to_start(error))
        else:
            reply_with(greeting)
            lines = bool(greeting.get("scripts"))
            for line in sys.stdin:
                state[0] = ANSWERING
                request = json.loads(line)
                if request["op"] == "script" and lines:
                    print(line.strip(), file=parent, flush=True)
                    reply_with(json.loads(parent.readline()))
                    continue
                reply_with(reply := self.answer(adapter, request, lines))
                if lines and "broken" in reply:
                    state[0] = GIVING_UP
                    return 0
        state[0] = EXITING
        atexit._run_exitfuncs()
        sys.stderr.writelines(f"An error in the adapter itself:\n{text}" for text in unraised)
        return 1 if unraised else 0

    def script_for(self, request: Json) -> Json:
        from memspace.scripts.trying import script_for

        try:
            return script_for(request, self.make, self.environment)
        except Exception as error:  # noqa: BLE001
            return {"note": f"it could not be written:\n{blame.report(error)}"}

    def run_server(self) -> tuple[int, int, str]:
        """Its exit status or minus its signal, what it was doing, and in which spelling."""
        state = mmap.mmap(-1, STATE_BYTES)
        ours, theirs = socket.socketpair()
        server = fork(lambda: self.serve(state, theirs.makefile("rw")))
        theirs.close()
        with ours, ours.makefile("rw") as asking:
            # A child of the library may keep the socket open, so its end is not waited for.
            while not (ended := os.waitpid(server, os.WNOHANG))[0]:
                if not select.select([ours], [], [], 0.2)[0]:
                    continue
                if not (line := asking.readline()):
                    ended = os.waitpid(server, 0)
                    break
                print(json.dumps(self.script_for(json.loads(line))), file=asking, flush=True)
        via = state[1:].partition(b"\0")[0].decode()
        return os.waitstatus_to_exitcode(ended[1]), state[0], via


def main(spec: str) -> int:
    offer = Offer(spec)
    if not await_hello():
        return 0
    try:
        offer.load()
    except Exception as error:  # noqa: BLE001
        offer.send(offer.failure_to_start(error))
        return 0
    sys.stdout.flush()
    while (end := offer.run_server())[:2] != (0, EXITING):
        status, state, via = end
        ending = f"the process that ran {spec} {ending_of(status)}"
        # Each death is told once: to the request in hand, to the next one, or in the exit status.
        if state == EXITING or (state == WAITING and not sys.stdin.readline()):
            print(ending, file=sys.stderr)
            return 128 - status if status < 0 else status or 1
        if state != GIVING_UP:
            offer.send({"broken": ending} | ({"via": via} if via else {}))
        if not await_hello():
            break
    return 0
