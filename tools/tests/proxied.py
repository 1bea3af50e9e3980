"""Runs memspace on the backends of proxy.py, in the current folder."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from running import MEMSPACE, memspace

PROXY = Path(__file__).resolve().with_name("proxy.py")
FEW = ["--cases", 20, "--max-elements", 16, "--shrink-time", "1s", "--jobs", 1]
FAULT = ["--backend", "cpu", "--fault", "same-space-copy-aliases"]
UPLOAD = "h = host f32[2] data=iota\nx = put h ram\nread x\n"


def command(*arguments):
    return [str(word) for word in (MEMSPACE, *arguments)]


def answer(*arguments):
    """The exit status and the JSON report, which is empty if none was printed."""
    done = memspace(*arguments, "--json")
    return done.returncode, json.loads(done.stdout or "{}")


def proxy(quirk, *settings):
    return "exec:" + shlex.join(
        [sys.executable, "-S", str(PROXY), str(MEMSPACE), ".", quirk, *map(str, settings)]
    )


def write(name, text):
    Path(name).write_text(text)
    return name


def accepting(cause):
    return write("known.yaml", f"version: 1\nknown: [{{cause: {cause}, reason: not yet}}]\n")


def broken_rules(report):
    return {failure["rule"] for failure in report.get("failures", [])}


def comes_true(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@contextmanager
def paused(*arguments):
    """Starts memspace, and gives its process once the proxy has paused."""
    heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # even under nohup
    options = {"stdout": subprocess.PIPE, "text": True, "preexec_fn": heed_hangups}
    with subprocess.Popen(command(*arguments), **options) as process:
        try:
            assert comes_true(Path("paused").exists, 30)
            yield process
        finally:
            Path("resume").touch()
            process.kill()


def peak_megabytes(*arguments):
    """Of the largest process of a run that passes."""
    process = subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
