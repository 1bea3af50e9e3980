"""The bugs of real runtimes that configs/findings holds, a program for each."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from running import ROOT, memspace
from runtimes import EVERY

FOLDER = ROOT / "configs/findings"


@dataclass(frozen=True)
class Finding:
    file: Path
    title: str
    words: str  # on the promise that it breaks
    program: str

    @property
    def runtimes(self):
        """Every version of its library, from the oldest."""
        return [runtime for runtime in EVERY.values() if runtime.backend == self.file.parent.name]

    @property
    def kept_script(self):
        """A plugin has no adapter to write one, and a race shows only if it is tried often."""
        file = self.file.with_suffix(".txt")
        return file.read_text() if file.exists() else None

    def kept_script_fails(self, runtime):
        start = self.file.with_name("start.txt")
        whole = (start.read_text() if start.exists() else "") + self.kept_script
        done = subprocess.run([runtime.python, "-c", whole], capture_output=True, text=True)
        assert done.returncode == 0 or "AssertionError" in done.stderr, (self.file, done.stderr)
        return done.returncode != 0

    def run(self, runtime, *flags):
        """The report, or None if this version lacks a space or a type of the program."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, self.file.name)
            file.write_text(self.program.replace("_device", runtime.home))
            done = memspace("run", file, *runtime.flags, *flags, "--json")
        assert done.returncode in (0, 1, 2), done.stderr
        return json.loads(done.stdout) if done.stdout else None

    def failure_on(self, runtime):
        """The failure that the runtime's known file puts down to this bug, if there is one."""
        report = self.run(runtime, "--known", runtime.known) or {}
        assert not report.get("failures"), (self.file, runtime.name, report["failures"])
        if self.kept_script and runtime.backend != "pjrt" and self.kept_script_fails(runtime):
            entries = runtime.known.read_text().split("- cause: ")
            return {"rule": next(entry for entry in entries if self.title in entry).split()[0]}
        return next(
            (f for f in report.get("known_failures", []) if f["reason"] == self.title), None
        )

    def script_on(self, runtime):
        """One that has been run there, and has failed."""
        if self.kept_script:
            assert self.kept_script_fails(runtime), self.file
            return self.kept_script
        cause = self.failure_on(runtime)["cause"]
        failures = self.run(runtime)["failures"]
        # An accepted failure keeps its first cause, which the experiments may change in another.
        (failure,) = [f for f in failures if f["cause"] == cause] or failures
        assert failure["script_reproduces"], (self.file, runtime.name, failure["script_note"])
        return failure["script"]


def read(file):
    lines = file.read_text().splitlines()
    title, *words = (line.removeprefix("# ") for line in lines if line.startswith("#"))
    program = "".join(f"{line}\n" for line in lines if not line.startswith("#"))
    return Finding(file, title, " ".join(words), program)


FINDINGS = [read(file) for file in sorted(FOLDER.glob("*/*.prog"))]
