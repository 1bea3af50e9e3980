"""Whatever goes wrong between a backend's start and its exit is a finding, or stops the run."""

import shlex
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from proxied import (
    FEW,
    UPLOAD,
    accepting,
    answer,
    broken_rules,
    comes_true,
    is_running,
    paused,
    proxy,
    write,
)
from running import MEMSPACE, memspace, slow

SHORT = ["--cases", 1, "--seed", 14, "--max-elements", 8, "--jobs", 1, "--shrink-time", "1ms"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def statuses_when_struck(how, requests):
    """By request. Each run has a folder of its own."""

    def status(request):
        Path(str(request)).mkdir()
        backend = f"cd {request} && exec " + proxy("strikes_once", how, request).removeprefix(
            "exec:"
        )
        limit = "300ms" if how == "hangs" else "30s"
        done = memspace("check", "--backend", f"exec:{backend}", *SHORT, "--op-timeout", limit)
        assert Path(f"{request}/struck").exists(), request
        return done.returncode

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(requests, pool.map(status, requests)))


@pytest.mark.parametrize("how", ["dies", "exits", "hangs", "garbles", "stutters", "gives_up"])
def test_no_run_passes_whichever_request_goes_wrong(how):
    assert memspace("check", "--backend", proxy("counts_requests"), *SHORT).returncode == 0
    count = int(Path("requests").read_text())
    assert count > 10
    # Request 0 is hello, and the one after the last is the exit, which has no reply to give up in.
    requests = range(1 if how == "hangs" else 0, count + (how != "gives_up"))
    statuses = statuses_when_struck(how, requests)
    assert statuses.pop(0, 3) in (1, 3)
    assert statuses == dict.fromkeys(statuses, 1)


@slow
def test_a_backend_that_hangs_in_hello_does_not_start():
    assert statuses_when_struck("hangs", [0]) == {0: 3}


@pytest.mark.parametrize(
    ("op", "ending"), [("reset", ""), ("sync", "q = queue cpu0\nfill x 1 queue=q\n")]
)
def test_a_refusal_of_what_memspace_asks_by_itself_fails(op, ending):
    status, _ = answer("run", write("a.prog", UPLOAD + ending), "--backend", proxy("refuses", op))
    assert status == 1


@pytest.mark.parametrize("reset", [2, 3, 7])
@pytest.mark.parametrize("how", ["dies", "hangs"])
def test_a_breakdown_while_tracing_or_shrinking_and_the_wrong_value_are_both_kept(how, reset):
    backend = proxy("misreads_then", how, reset)
    # The first case of this seed reads a value.
    flags = [*FEW, "--seed", 14, "--fail-fast", "--op-timeout", "1s"]
    status, report = answer("check", "--backend", backend, *flags)
    assert (status, Path("struck").exists()) == (1, True)
    assert broken_rules(report) > {"error.survives"}
    for failure in report["failures"]:
        assert report["rules"][failure["rule"]]["exercised"] > 0
        assert Path(failure["file"]).read_text() == failure["program"]


def test_an_accepted_crash_does_not_excuse_a_backend_that_never_starts_again():
    flags = [*FEW, "--known", accepting("error.survives"), "--junit", "report.xml"]
    status, report = answer("check", "--backend", proxy("crashes_for_good"), *flags)
    assert (status, report["passed"]) == (2, False)
    assert "did not start again" in report["stopped"]
    assert ElementTree.parse("report.xml").findall(".//failure")


def test_a_crash_keeps_its_program_though_the_backend_never_starts_again():
    _, report = answer("check", "--backend", proxy("crashes_for_good"), *FEW)
    assert "<- to blame" in Path(report["failures"][0]["file"]).read_text()


def test_a_second_job_that_cannot_start_stops_the_run():
    status, report = answer(
        "check", "--backend", proxy("starts_only_once"), "--cases", 20, "--jobs", 2
    )
    assert (status, "the device is taken" in report["stopped"]) == (2, True)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_failure_at_exit_has_a_command_that_shows_it_again_and_can_be_accepted(command):
    words = [command, "--backend", proxy("exits_with_23")]
    words += FEW if command == "check" else [write("a.prog", UPLOAD)]
    (failure,) = answer(*words)[1]["failures"]
    assert failure["cause"] == "error.survives exit"
    assert memspace(*shlex.split(failure["replay"])[1:]).returncode == 1
    assert memspace(*words, "--known", accepting("error.survives exit")).returncode == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, None], ids=str)
def test_not_even_a_daemon_of_the_backend_outlives_memspace(how):
    with paused("check", "--backend", proxy("starts_a_daemon_then_pauses"), *FEW) as process:
        daemon = int(Path("daemon").read_text())
        assert is_running(daemon)
        if how:
            process.send_signal(how)
        else:
            Path("resume").touch()
        process.communicate()
        assert comes_true(lambda: not is_running(daemon), 5)


def test_an_error_of_the_adapter_is_no_finding_of_faults_or_behind_serve():
    backend = proxy("answers_put_with", "adapter_error", 5)
    served = "exec:" + shlex.join([str(MEMSPACE), "serve", "--backend", backend])
    for words in (
        ["faults", "same-space-copy-aliases", "--backend", backend],
        ["run", write("a.prog", UPLOAD), "--backend", served],
    ):
        done = memspace(*words)
        assert (done.returncode, "xxxxx" in done.stderr) == (2, True)


@pytest.mark.parametrize("quirk", [["strikes_once", "dies", 4], ["exits_with_23"]], ids=str)
def test_faults_takes_no_credit_for_a_breakdown_of_the_backend(quirk):
    done = memspace("faults", "same-space-copy-aliases", "--backend", proxy(*quirk))
    assert (done.returncode, "Found 0 of 1" in done.stdout) == (1, True)


def test_a_huge_message_is_cut():
    backend = proxy("answers_put_with", "broken", 1_000_000)
    _, report = answer("run", write("a.prog", UPLOAD), "--backend", backend)
    assert 1000 < len(report["failures"][0]["message"]) < 10_000


@slow
def test_capabilities_does_not_wait_for_ever_for_a_backend_to_exit():
    done = memspace("capabilities", "--backend", proxy("sound") + "; sleep 600")
    assert (done.returncode, "did not exit" in done.stderr, bool(done.stdout)) == (1, True, True)
