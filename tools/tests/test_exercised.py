"""A rule that a report calls exercised catches a fault of its own under that backend."""

import json
import re
import shlex
import sys

import pytest

from planting_proxy import FAULTS
from running import MEMSPACE, ROOT, answer, slow
from runtimes import RUNTIMES

PROXY = ROOT / "tools/tests/planting_proxy.py"
SMALLEST = re.search(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.S)[1]
SMALL = ["--max-elements", 24, "--jobs", 1, "--shrink-time", "1ms"]
QUICK = ("numpy-2.4", "xla-cpu-pjrt-0.0.1")

pytestmark = pytest.mark.usefixtures("empty_folder")


def exec_flag(*command):
    return ["--backend", "exec:" + shlex.join(map(str, command))]


def known_file(folder, causes):
    entries = [{"cause": cause, "reason": "not the planted fault"} for cause in causes]
    (folder / "known.yaml").write_text(json.dumps({"version": 1, "known": entries}))
    return ["--known", folder / "known.yaml"]


def exercised_and_missed(command, cases, folder, own_causes=()):
    """The rules that a sound campaign counts, and those of them whose fault goes unnoticed."""
    flags = [*SMALL, *known_file(folder, own_causes)] if own_causes else SMALL
    status, report = answer("check", *exec_flag(*command), *flags, "--cases", cases)
    assert (status, report["failures"]) == (0, [])
    exercised = {rule for rule, counts in report["rules"].items() if counts["exercised"]}
    missed = set()
    # A rule that the backend breaks by itself needs no more proof.
    for rule in exercised - {failure["rule"] for failure in report["known_failures"]}:
        # Failures under other rules must not stop the hunt.
        others = known_file(folder, [other for other in FAULTS if other != rule])
        planted = exec_flag(sys.executable, "-S", PROXY, rule, *command)
        _, hunt = answer("check", *planted, *SMALL, *others, "--fail-fast", "--cases", 3 * cases)
        if rule not in {failure["rule"] for failure in hunt["failures"]}:
            missed.add(rule)
    return exercised, missed


def test_the_smallest_backend(tmp_path):
    (tmp_path / "mine.py").write_text(SMALLEST)
    exercised, missed = exercised_and_missed([sys.executable, "-S", "mine.py"], 200, tmp_path)
    assert missed == set()
    assert {"copy.values", "copy.anywhere", "error.survives"} <= exercised


def test_our_own_backend_on_every_rule(tmp_path):
    command = [MEMSPACE, "serve", "--backend", "cpu", "--topology", "two-contexts"]
    assert exercised_and_missed(command, 600, tmp_path) == (set(FAULTS), set())


@pytest.mark.parametrize(
    "runtime",
    [
        pytest.param(runtime, marks=[] if name in QUICK else [slow], id=name)
        for name, runtime in RUNTIMES.items()
    ],
)
def test_a_real_runtime(runtime, tmp_path):
    own_causes = re.findall(r"cause: (.*)", runtime.known.read_text())
    command = [MEMSPACE, "serve", *runtime.campaign_flags]
    exercised, missed = exercised_and_missed(command, 150, tmp_path, own_causes)
    assert missed == set()
    assert "copy.values" in exercised
