"""Ordering faults in a backend whose queues are threads, behind the protocol."""

import os
import shlex
import sys

import pytest

from running import ROOT, answer

pytestmark = pytest.mark.skipif(
    os.environ.get("MEMSPACE_FULL") != "1", reason="races in real time need MEMSPACE_FULL=1"
)


def check(folder, *fault):
    backend = shlex.join([sys.executable, "-S", str(ROOT / "tools/tests/threaded_backend.py")])
    flags = ["--cases", 600, "--max-elements", 24, "--seed", 1, "--jobs", 1, "--out", folder]
    return answer("check", "--backend", " ".join([f"exec:{backend}", *fault]), *flags)


def test_threads_that_keep_their_order_pass(tmp_path):
    status, report = check(tmp_path)
    assert (status, report["failures"]) == (0, [])


def test_a_late_read_of_host_memory_is_blamed_on_order_and_fails_again(tmp_path):
    _, report = check(tmp_path, "late")
    assert ("order.host", 3) in {(one["rule"], one["reproduced"]) for one in report["failures"]}
