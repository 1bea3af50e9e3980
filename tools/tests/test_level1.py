"""Clients of the first release, which level1/ keeps frozen, still pass."""

import json
import shlex
import subprocess
import sys

import pytest

from running import MEMSPACE, ROOT, answer
from runtimes import RUNTIMES

FROZEN = ROOT / "tools/tests/level1"
STAR = [sys.executable, "-S", str(FROZEN / "star_backend.py"), MEMSPACE]

pytestmark = pytest.mark.usefixtures("empty_folder")


def exercised(report):
    return {rule for rule, counts in report["rules"].items() if counts["exercised"]}


RULES = {"copy.values", "view.elements", "life.released"}


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("least", {"copy.values"}),
        ("boxes", RULES | {"life.dead"}),
        ("arrays", RULES | {"error.clean"}),
    ],
)
def test_a_released_adapter_passes(name, rules):
    serve = [RUNTIMES["numpy-2.4"].python, "-B", ROOT / "backends/remote/python/serve.py", name]
    flags = ["--backend", "exec:" + shlex.join(map(str, serve)), "--cases", 500, "--jobs", 1]
    status, report = answer("check", *flags, "--max-elements", 64, env={"PYTHONPATH": str(FROZEN)})
    assert (status, report["failures"]) == (0, [])
    assert rules <= exercised(report)


def test_a_backend_that_declares_every_op_is_sent_nothing_newer():
    flags = ["--cases", 400, "--max-elements", 64, "--jobs", 1]
    status, report = answer("check", "--backend", "exec:" + shlex.join(STAR), *flags)
    assert (status, report["failures"]) == (0, [])
    assert {"view.elements", "order.event", "alias.donate", "layout.clamp"} <= exercised(report)


@pytest.mark.parametrize(
    ("newer", "word"),
    [
        ({"op": "resize"}, "resize"),
        ({"op": "put", "convert": "s32"}, "convert"),
        ({"op": "view", "how": "lazy"}, "lazy"),
        ({"op": "view", "how": "reshape", "readonly": True}, "readonly"),
        ({"op": "alloc", "layout": {"byte_strides": [3]}}, "byte_strides"),
    ],
)
def test_that_backend_would_notice(newer, word):
    done = subprocess.run(STAR, input=json.dumps(newer) + "\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"level 1 has no '{word}'" in done.stderr
