"""Runs memspace on the toy library."""

from pathlib import Path

from running import ROOT, answer
from runtimes import RUNTIMES

ADAPTER = ROOT / "tools/tests/toy_adapter.py"


def toy_flags(adapter=ADAPTER):
    return ["--backend", adapter, "--python", RUNTIMES["numpy-2.4"].python]


def toy_env(bugs, **more):
    return {"BUGS": bugs, "PYTHONPATH": str(ADAPTER.parent), **more}


def run_on_toy(program, bugs, *flags, adapter=ADAPTER, **env):
    Path("a.prog").write_text(program.replace("; ", "\n") + "\n")
    return answer("run", "a.prog", *toy_flags(adapter), *flags, env=toy_env(bugs, **env))
