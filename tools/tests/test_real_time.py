"""Faults in the order and lifetime of queued work, on threads and on PoCL."""

import shlex
import sys

import pytest

from running import ROOT, answer, skip_unless_available, slow
from threaded_backend import FAULTS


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


@slow
def test_each_ordering_fault_of_the_catalogue_is_found_on_opencl(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread cpu cpu")
    monkeypatch.setenv("MEMSPACE_OPENCL_PLATFORM", "portable")
    skip_unless_available("opencl")
    faults = ["wait-ignored", "event-misses-last-op", "sync-misses-last-op"]
    faults += ["small-fill-jumps-queue", "upload-reads-host-too-late"]
    status, report = answer("faults", *faults, "--backend", "opencl", "--time", "2min")
    assert (status, report["found"]) == (0, len(faults))
    for hunt in (fault["hunts"][0] for fault in report["faults"]):
        assert hunt["rule"].startswith("order."), hunt["program"]
        assert hunt["ops"] <= 12 and hunt["reproduced"] == 3, hunt["program"]
