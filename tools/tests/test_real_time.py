"""Faults in the order and lifetime of queued work, on queues that are threads."""

import os
import shlex
import sys

import pytest

from running import ROOT, answer
from threaded_backend import FAULTS

slow = pytest.mark.skipif(
    os.environ.get("MEMSPACE_FULL") != "1", reason="each fault in real time needs MEMSPACE_FULL=1"
)


def threads(*words):
    script = ROOT / "tools/tests/threaded_backend.py"
    return ["--backend", "exec:" + shlex.join([sys.executable, "-S", str(script), *words])]


def check(folder, cases, *words):
    flags = ["--cases", cases, "--seed", 2, "--jobs", 1, "--fail-fast", "--shrink-time", "60s"]
    return answer("check", *threads(*words), *flags, "--max-elements", 24, "--out", folder)


@pytest.mark.parametrize("words", [[], ["gates"]])
def test_threads_that_keep_their_order_pass(tmp_path, words):
    status, report = check(tmp_path, 200, *words)
    assert (status, report["failures"]) == (0, [])


def assert_found(folder, fault, *words):
    status, report = check(folder, 5000, fault, *words)
    found = report["failures"][0]
    assert status == 1 and found["rule"].startswith(FAULTS[fault]), found["program"]
    assert found["ops"] <= 12 and found["reproduced"] == 3, found["program"]
    assert answer("run", found["file"], *threads(fault, *words))[0] == 1
    assert answer("run", found["file"], *threads(*words))[0] == 0


def test_an_event_that_misses_the_last_op_is_blamed_on_order_and_fails_again(tmp_path):
    assert_found(tmp_path, "event-misses-last")


@slow
@pytest.mark.parametrize("words", [[], ["gates"]])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_found_shrunk_and_fails_again(tmp_path, fault, words):
    assert_found(tmp_path, fault, *words)
