"""Finds the shortest script that still shows a failure, by running it."""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from memspace import blame
from memspace.base.host import Json, Unsupported
from memspace.base.session import session_for
from memspace.forking import ending_of, fork
from memspace.scripts.composing import Script, Style, compose
from memspace.scripts.literals import BOUNDARY
from memspace.scripts.replay import Replay, replay

SECONDS_TO_START = 60
# NumPy's own arrays lie at some multiple of 16: these are the least and the most aligned.
NATURAL_PLACES = (16, 0)


def needs_capsules(ran: Replay) -> bool:
    """Whether a descriptor differs from its array: in its release, or once that has changed."""
    waiting: set[object] = set()
    for call in (step.call for step in ran.steps):
        if call.op in ("move", "resize") and waiting:
            return True
        waiting = (waiting | {call.result} if call.op == "export" else waiting) - set(call.ended)
    return bool(ran.watched and ran.watched.exported and not ran.watched.exported.host)


def styles_for(ran: Replay, kind: str) -> Iterator[Style]:
    """From the shortest."""
    if needs_capsules(ran):
        yield from (Style(True, all_looks=looks, boundary=BOUNDARY) for looks in (False, True))
        return
    for check in range(len(ran.checks)):
        for capsules in (False, True):
            yield Style(capsules, check=check, boundary=BOUNDARY)
    for look in range(len(ran.steps[-1].looks) if kind in ("survives", "returns") else 0):
        yield Style(one_look=look, boundary=BOUNDARY)
    for capsules, boundary in ((False, BOUNDARY), (True, BOUNDARY), (True, 256)):
        yield Style(capsules, all_looks=True, check=-1, boundary=boundary)


class Trials:
    """For a process that has imported the library and never used it, so that it can fork."""

    def __init__(self, request: Json, folder: Path, environment: Mapping[str, str]) -> None:
        self.request, self.folder, self.environment = request, folder, environment
        self.patience = int(SECONDS_TO_START + request["op_timeout"])
        self.file, self.errors = folder / "script.py", folder / "errors"

    def in_a_child(self, work: Callable[[], object]) -> int:
        def child() -> int:
            with open(self.errors, "w") as errors, open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), 0)
                os.dup2(errors.fileno(), 1)
                os.dup2(errors.fileno(), 2)
            signal.alarm(self.patience)
            try:
                work()
            except SystemExit as leaving:
                return int(bool(leaving.code))
            except BaseException:  # noqa: BLE001
                traceback.print_exc()
                return 1
            return 0

        return os.waitstatus_to_exitcode(os.waitpid(fork(child), 0)[1])

    def replayed(self, make: Callable[[], Any]) -> Replay | str:
        """Or why it cannot be."""
        file = self.folder / "replay"

        def work() -> None:
            try:
                file.write_bytes(pickle.dumps(replay(session_for(make()), self.request)))
            except Unsupported as lack:
                file.write_bytes(pickle.dumps(str(lack)))

        if status := self.in_a_child(work):
            return f"the process that ran the ops again {ending_of(status)}: {self.last_words()}"
        made: Replay | str = pickle.loads(file.read_bytes())
        return made

    def told(self, make: Callable[[], Any], work: Callable[..., None]) -> tuple[Any, bool]:
        """The last thing that the work tells, on a new session, and whether it ends well."""
        file = self.folder / "told"

        def tell(thing: object) -> None:
            file.write_bytes(pickle.dumps(thing))

        tell(None)
        status = self.in_a_child(lambda: work(session_for(make()), tell))
        return pickle.loads(file.read_bytes()), status == 0

    def last_words(self) -> str:
        return "".join(self.errors.read_text(errors="replace").strip().splitlines()[-1:])[:300]

    def fault_of(self, script: Script, status: int) -> str | None:
        """Why a run that has ended so does not show the failure."""
        errors, kind = self.errors.read_text(errors="replace"), self.request["claim"]["kind"]
        frames = re.findall(rf'"{re.escape(str(self.file))}", line (\d+),? in <module>', errors)
        in_place = bool(frames) and int(frames[-1]) >= script.failing_line
        if status == 0:
            return "it passes"
        if status == -signal.SIGALRM:
            return "it does not end"
        if kind == "returns":
            shown = "Timeout (" in errors
        elif kind in ("survives", "ends"):
            shown = "Traceback (" not in errors or (in_place and "NameError" not in errors)
        elif kind == "accepted":
            shown = status == 1 and in_place and "NameError" not in errors
        else:
            shown = status == 1 and in_place and "\nAssertionError" in errors
        return None if shown else f"it {ending_of(status)}, but otherwise: {self.last_words()}"

    def shows_in_a_fork(self, script: Script) -> bool:
        """Quick, but with this process's modules."""
        code = compile(script.text, str(self.file), "exec")
        status = self.in_a_child(lambda: exec(code, {"__name__": blame.LINES}))
        return self.fault_of(script, status) is None

    def fault_by_itself(self, script: Script) -> str | None:
        self.file.write_text(script.text)
        # A library that lies beside its adapter is found as it was here.
        own = str(Path(__file__).resolve().parents[2])
        path = os.pathsep.join(p for p in sys.path if p and p != own)
        with open(self.errors, "w") as errors:
            try:
                status = subprocess.run(
                    [sys.executable, self.file],
                    env={**self.environment, "PYTHONPATH": path},
                    stdin=subprocess.DEVNULL,
                    stdout=errors,
                    stderr=errors,
                    timeout=self.patience,
                ).returncode
            except subprocess.TimeoutExpired:
                status = -signal.SIGALRM
        return self.fault_of(script, status)

    def shortest(self, ran: Replay) -> tuple[Script, str | None]:
        """With why it does not show the failure, if none does."""
        scripts: dict[Script, Style] = {}
        for style in styles_for(ran, self.request["claim"]["kind"]):
            scripts.setdefault(compose(ran, self.request, style), style)
        tried: dict[Script, bool] = {}

        def shows(script: Script) -> bool:
            if script not in tried:
                tried[script] = self.shows_in_a_fork(script)
            return tried[script]

        for script in filter(shows, scripts):
            style = scripts[script]
            moved = (compose(ran, self.request, replace(style, past=n)) for n in NATURAL_PLACES)
            plain = compose(ran, self.request, replace(style, boundary=None))
            for chosen in dict.fromkeys([plain, script] if all(map(shows, moved)) else [script]):
                if (fault := self.fault_by_itself(chosen)) is None:
                    return chosen, None
            return script, fault
        fullest = compose(ran, self.request, Style(True, None, True, -1, BOUNDARY))
        return fullest, self.fault_by_itself(fullest)


def script_for(request: Json, make: Callable[[], Any], environment: Mapping[str, str]) -> Json:
    """The reply to a `script` request. `environment` is as it was before the adapter's import."""
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(request, Path(folder), environment)
        reply: Json = {}
        if getattr(make, "session", None):
            from memspace.exchange import blaming

            reply = blaming.blame(request, partial(trials.told, make))
            trials.request = blaming.amended(request, reply)
        ran = trials.replayed(make)
        if isinstance(ran, str):
            return reply | {"note": ran}
        script, fault = trials.shortest(ran)
    return reply | {"script": script.text, "reproduces": fault is None, "note": fault or ""}
