"""Verdicts that must not be green, and findings that must not get lost."""

import json
import os
import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from proxied import (
    FAULT,
    FEW,
    UPLOAD,
    accepting,
    answer,
    broken_rules,
    comes_true,
    is_running,
    paused,
    peak_megabytes,
    proxy,
    write,
)
from running import MEMSPACE, ROOT, memspace
from runtimes import RUNTIMES


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# Hangs, crashes and exits


def test_a_sound_backend_passes_behind_the_proxy():
    """The proxy alone causes no failure."""
    status, report = answer("check", "--backend", proxy("sound"), *FEW)
    assert (status, report["passed"]) == (0, True)


def test_a_deadlock_that_a_fresh_worker_does_not_repeat():
    """An op that never returns fails the campaign, even if the same program passes when rerun."""
    backend = proxy("deadlocks_in_its_30th_put")
    status, report = answer("check", "--backend", backend, *FEW, "--op-timeout", "500ms")
    assert (status, broken_rules(report)) == (1, {"error.survives"})


def test_a_crash_after_which_the_backend_cannot_start():
    """The crash is reported, although nothing can be rerun or shrunk."""
    status, report = answer("check", "--backend", proxy("crashes_for_good"), *FEW)
    assert (status, broken_rules(report)) == (1, {"error.survives"})


def test_a_wrong_value_before_a_deadlock():
    """A wrong value that was seen is reported, whatever becomes of a hang in the same program."""
    flags = ["--backend", proxy("misreads_and_deadlocks_once"), "--op-timeout", "500ms"]
    status, report = answer("run", write("upload.prog", UPLOAD + "sync\n"), *flags)
    assert status == 1
    assert broken_rules(report) - {"error.survives"}


def test_a_crash_while_a_program_is_cleaned_up():
    """A crash in the reset that frees a program's arrays is a finding of that program."""
    backend = proxy("crashes_in_cleaning_up")
    status, report = answer("run", write("upload.prog", UPLOAD), "--backend", backend)
    assert (status, broken_rules(report)) == (1, {"error.survives"})


def test_a_backend_that_ends_with_a_failing_status():
    """A leak checker's exit status fails the run, and what it printed is shown."""
    done = memspace("check", "--backend", proxy("exits_with_23"), *FEW)
    assert done.returncode == 1
    assert "4096 bytes were never freed" in done.stdout + done.stderr


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL], ids=lambda how: how.name)
def test_no_backend_outlives_memspace(how):
    """A backend that a shell started, and that is busy in an op, ends when memspace does."""
    with paused("check", "--backend", proxy("pauses_in_put") + "; exit", *FEW) as process:
        backend = int(Path("paused").read_text())
        process.send_signal(how)
        assert comes_true(lambda: not is_running(backend), 5)


def bytes_held(pid):
    """What memspace and its workers hold: the memory of each, and their files that have no name."""
    folder = Path(f"/proc/{pid}")
    if (folder / "exe").resolve() != Path(MEMSPACE):
        return {}
    held = {pid: int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")}
    files = [file.stat() for file in (folder / "fd").iterdir()]
    held |= {file.st_ino: file.st_blocks * 512 for file in files if not file.st_nlink}
    for child in (folder / f"task/{pid}/children").read_text().split():
        held |= bytes_held(child)
    return held


def test_a_backend_that_logs_without_end():
    """Only the end of a backend's standard error is kept."""
    with paused("check", "--backend", proxy("logs_200_mb_then_pauses"), *FEW) as process:
        assert sum(bytes_held(str(process.pid)).values()) < 100e6


# Saved failures


def test_a_regression_whose_blamed_op_is_now_refused():
    """A saved failure does not pass unless the op to blame was really done."""
    saved = write("saved.prog", UPLOAD + "fill x 7  # <- to blame\nread x    # <- shows it\n")
    assert memspace("run", saved, "--backend", proxy("loses_fills")).returncode == 1
    assert memspace("run", saved, "--backend", proxy("sound")).returncode == 0
    assert memspace("run", saved, "--backend", proxy("has_no_fill")).returncode in (1, 2)


def test_a_saved_program_that_run_refuses():
    """A program in --out that has a race fails or stops the campaign, as it stops `run`."""
    Path("out").mkdir()
    racy = "topology two-cpus\n" + UPLOAD + "q = queue cpu0\nfill x 7 queue=q\nread x\n"
    assert memspace("run", write("out/race.prog", racy), "--backend", "cpu").returncode == 2
    assert memspace("check", "--backend", "cpu", *FEW, "--out", "out").returncode in (1, 2)


def test_the_replay_command_of_a_hang():
    """The printed command shows the failure again, so it has the campaign's --op-timeout."""
    flags = ["--backend", proxy("takes_2_s_to_put"), "--op-timeout", "300ms"]
    _, report = answer("run", write("upload.prog", UPLOAD), *flags)
    assert memspace(*shlex.split(report["failures"][0]["replay"])[1:]).returncode == 1


def test_the_replay_command_of_a_program_with_parameters():
    """The printed command shows the failure again, so it has --set and --topology."""
    text = "param how = may-alias\nx = alloc f32[2] mem0\ny = put x mem0 mode=$how\n"
    flags = [*FAULT, "--set", "how=copy", "--topology", "two-cpus"]
    _, report = answer("run", write("twice.prog", text), *flags)
    assert memspace(*shlex.split(report["failures"][0]["replay"])[1:]).returncode == 1


def test_two_campaigns_with_one_out_folder():
    """Each campaign's failures are still in their files when both have ended."""
    flags = [*FEW, "--fail-fast", "--out", "out", "--json"]
    with paused("check", "--backend", proxy("loses_fills_after_a_pause"), *flags) as process:
        quick = memspace("check", "--backend", proxy("loses_fills"), *flags).stdout
        Path("resume").touch()
        slow = process.communicate()[0]
    for failure in (json.loads(report)["failures"][0] for report in (quick, slow)):
        assert Path(failure["file"]).read_text() == failure["program"]


# What counts as checked


def test_one_case_that_checks_no_rule():
    """One case is held to the same standard as two: with no rule checked, it does not pass."""
    flags = ["--backend", proxy("crashes_at_once"), "--known", accepting("error.survives")]
    assert memspace("check", *flags, "--cases", 2).returncode == 2
    assert memspace("check", *flags, "--cases", 1).returncode == 2


def test_placement_on_a_backend_that_reports_none():
    """space.placed is not counted as exercised when no reply says where anything is."""
    status, report = answer("check", "--backend", proxy("minimal"), *FEW)
    assert (status, report["rules"]["space.placed"]["exercised"]) == (0, 0)


def test_an_alias_that_nothing_confirms():
    """alias.required does not count as exercised and kept by a backend that copies unseen."""
    program = write("alias.prog", UPLOAD + "y = put x ram mode=alias\nread y\n")
    _, report = answer("run", program, "--backend", proxy("copies_for_alias_with_no_address"))
    counts = report["rules"]["alias.required"]
    assert counts["failed"] or not counts["exercised"]


BUGGY_ADAPTER = """
from numpy_adapter import NumpyAdapter

class Buggy(NumpyAdapter):
    def greeting(self):
        greeting = super().greeting()
        greeting["capabilities"]["undeclared"]["fill"] = {undeclared}
        return greeting

    def fill_buffer(self, buffer, value, window):
        buffer[...] = misspelt

make = Buggy
"""


@pytest.mark.parametrize("undeclared", [[], ["basic"]], ids=["declared", "undeclared"])
def test_a_bug_in_the_adapter_itself(undeclared, monkeypatch):
    """A NameError in an adapter is no refusal: the run stops or fails, and names the adapter."""
    python, serve = RUNTIMES["numpy-2.4"].python, ROOT / "backends/remote/python/serve.py"
    write("buggy_adapter.py", BUGGY_ADAPTER.format(undeclared=undeclared))
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    backend = "exec:" + shlex.join([str(python), "-B", str(serve), "buggy"])
    program = write("fill.prog", UPLOAD + "fill x 7\nread x\n")
    done = memspace("run", program, "--backend", backend, "--json")
    assert done.returncode != 0
    assert broken_rules(json.loads(done.stdout or "{}")) <= {"error.survives"}
    assert "buggy_adapter.py" in done.stdout + done.stderr


# Shards


def shard(index, *flags):
    done = memspace("check", *flags, "--cases", 200, "--shard", f"{index}/2", "--json")
    return write(f"shard-{index}.json", done.stdout)


def test_a_failed_shard_whose_cause_another_shard_accepted():
    """merge does not pass when one of its shards failed."""
    known = ["--known", accepting("copy.fresh")]
    for lenient in (0, 1):
        files = [shard(i, *FAULT, *(known if i == lenient else [])) for i in (0, 1)]
        assert memspace("merge", *files).returncode in (1, 2)


@pytest.mark.parametrize("key", ["seconds", "replayed"])
def test_a_report_with_a_missing_or_null_key(key):
    """merge refuses it as bad input, and names the file."""
    files = [shard(i, *FAULT) for i in (0, 1)]
    report = json.loads(Path(files[1]).read_text())
    for damaged in (report | {key: None}, {k: v for k, v in report.items() if k != key}):
        done = memspace("merge", files[0], write(files[1], json.dumps(damaged)))
        assert (done.returncode, files[1] in done.stderr) == (2, True)


# JUnit


@pytest.mark.parametrize("flags", [["exec:false"], ["cpu", "--topology", "absent.yaml"]])
def test_junit_of_an_earlier_run(flags):
    """After a run that ends early, the file is gone or shows a failure."""
    assert memspace("check", "--backend", "cpu", *FEW, "--junit", "report.xml").returncode == 0
    assert memspace("check", "--backend", *flags, "--junit", "report.xml").returncode in (2, 3)
    if Path("report.xml").exists():
        report = ElementTree.parse("report.xml")
        assert report.findall(".//failure") + report.findall(".//error")


def test_junit_of_a_known_failure():
    """A rule that is broken but accepted shows as skipped, with the reason."""
    flags = ["--cases", 200, "--known", accepting("copy.fresh"), "--junit", "report.xml"]
    status, report = answer("check", *FAULT, *flags)
    assert (status, bool(report["known_failures"])) == (0, True)
    skipped = ElementTree.parse("report.xml").findall(".//skipped")
    assert any(b"not yet" in ElementTree.tostring(element) for element in skipped)


def test_junit_with_a_noncharacter_in_a_message():
    """The file is well-formed XML whatever the backend says."""
    backend = proxy("breaks_with_a_noncharacter")
    memspace("run", write("upload.prog", UPLOAD), "--backend", backend, "--junit", "report.xml")
    assert ElementTree.parse("report.xml").findall(".//failure")


# Large inputs


def copies(count, option=""):
    lines = ["h = host f32[4] data=iota", "a = put h hbm0", "b = put h hbm0", "q = queue gpu0"]
    lines += [f"repeat {count}", f"copy a b {option}", "end", "sync q", "read b"]
    return write("copies.prog", "\n".join(lines) + "\n")


def test_many_queued_copies():
    """4,000 copies on a queue need less than twice the memory of 20,000 without one."""
    plain = peak_megabytes("run", copies(20_000), "--backend", "cpu")
    assert peak_megabytes("run", copies(4000, "queue=q"), "--backend", "cpu") < 2 * plain


def test_memspaces_own_time_is_not_the_backends():
    """--op-timeout limits the backend's ops, not the reading and judging of a long program."""
    status, report = answer("run", copies(100_000), "--backend", "model", "--op-timeout", "500ms")
    assert (status, broken_rules(report)) == (0, set())


# Inputs that are misread


def test_a_bandwidth_that_may_be_in_bits():
    """`gb/s` may mean bits or bytes, so it loads as before, with a warning that names its line."""
    text = """version: 1
devices: [{name: cpu, kind: cpu}]
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu], bandwidth: 100 %s}
"""
    assert memspace("topo", "show", write("clear.yaml", text % "GB/s")).returncode == 0
    done = memspace("topo", "show", write("unclear.yaml", text % "gb/s"))
    assert (done.returncode, "unclear.yaml:4" in done.stderr) == (0, True)


def test_an_operand_whose_inline_layout_contradicts_its_definition():
    """XLA goes by the definition, so the module may pass, but not without a word on that line."""
    text = """HloModule m
ENTRY main {
  x = f32[4,8]{1,0} parameter(0)
  ROOT y = f32[4,8]{1,0} negate(f32[4,8]%s x)
}
"""
    assert memspace("hlo", write("m.hlo", text % "{1,0}")).returncode == 0
    done = memspace("hlo", write("m.hlo", text % "{0,1}"))
    assert "m.hlo:4" in done.stdout + done.stderr
