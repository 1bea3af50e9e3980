"""The package's check() and run(), and the pytest plugin, from the source tree."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from proxied import UPLOAD, accepting, write
from running import MEMSPACE, ROOT, answer
from runtimes import RUNTIMES
from test_docs import blocks
from test_loading import ADAPTER, ALIASING

PACKAGES = str(ROOT / "backends/remote/python")
sys.path.append(PACKAGES)
import memspace

FAULT = "same-space-copy-aliases"
QUICK = {"cases": 200, "jobs": 1, "max_elements": 16, "shrink_time": 0.2}
FLAGS = "--jobs 1 --max-elements 16 --shrink-time 0.2s"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMSPACE_PROGRAM", MEMSPACE)
    monkeypatch.setenv("PYTHONPATH", PACKAGES)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def with_numpy(monkeypatch):
    monkeypatch.setenv("MEMSPACE_PYTHON", str(RUNTIMES["numpy-2.4"].python))


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True)


def test_check_gives_a_report_that_is_true_if_it_passed():
    report = memspace.check("cpu", topology="two-cpus", seed=7, **QUICK)
    assert report and report.passed and report.problem is None
    assert (report.backend, report.seed, report.cases, report.failures) == ("cpu", 7, 200, ())
    assert report.rules["copy.values"].exercised > 0
    assert report.rules["copy.context"].exercised == 0 and report.rules["copy.context"].why_not


def test_a_failure_is_typed_and_run_shows_it_again():
    report = memspace.check("cpu", faults=[FAULT], out=Path("saved"), fail_fast=True, **QUICK)
    assert not report
    (failure,) = report.rules["copy.fresh"].failures
    assert failure.file.read_text() == failure.program
    assert "<- to blame" in str(report) and failure.replay in str(report)
    again = memspace.run(failure.file, "cpu", faults=FAULT)
    assert [each.cause for each in again.failures] == [failure.cause]
    known = memspace.run(failure.file, "cpu", faults=FAULT, known=accepting("copy.fresh"))
    assert known and known.known_failures[0].reason == "not yet"
    assert memspace.run(failure.file, "cpu")


def test_a_failure_shows_its_script_and_the_program_unless_the_script_reproduces():
    found = memspace.check("cpu", faults=FAULT, fail_fast=True, **QUICK).json["failures"][0]
    for reproduces in (True, False):
        script = {"script": "import lib\n", "script_reproduces": reproduces}
        text = str(memspace.Failure.from_json(found | script))
        assert "import lib" in text
        assert ("<- to blame" in text) == (not reproduces)


def test_a_run_that_checks_nothing_is_false_and_one_without_a_report_raises():
    report = memspace.run(write("p.prog", "sync\n"), "cpu")
    assert not report and "nothing was checked" in report.problem
    with pytest.raises(memspace.InputError, match="did you mean 'cpu'"):
        memspace.check("cpo")
    with pytest.raises(memspace.Unavailable, match="did not start"):
        memspace.check("exec:false")


def test_the_command_runs_adapters_in_its_own_interpreter_unless_told_otherwise(monkeypatch):
    write("who.py", "import sys\nraise LookupError(f'run by <{sys.executable}>')\n")
    check = ["-m", "memspace", "check", "--backend", "who.py"]
    monkeypatch.setenv("PATH", "/nowhere")
    assert f"<{sys.executable}>" in python(*check).stderr
    assert "/other" in python(*check, "--python", "/other").stderr
    monkeypatch.setenv("MEMSPACE_PYTHON", "/chosen")
    assert "/chosen" in python(*check).stderr


def test_the_plugin_imports_no_numpy():
    write("numpy.py", "raise SystemExit('imported')")
    assert python("-c", "import memspace.pytest_plugin").returncode == 0


def test_the_examples_of_the_manual_run():
    for block in blocks("docs/python.md", "python"):
        done = python("-c", block)
        assert done.returncode == 0, done.stderr


def outcomes(junit):
    """For each test, its outcome and the text that goes with it."""
    found = {}
    for case in ElementTree.parse(junit).iter("testcase"):
        marks = [mark for mark in case if mark.tag in ("failure", "error", "skipped")]
        outcome, text = "passed", ""
        for mark in marks:
            outcome = "xfailed" if mark.get("type") == "pytest.xfail" else mark.tag
            text = mark.text or mark.get("message")
        found[f"{case.get('classname')} {case.get('name')}"] = (outcome, text)
    return found


def plugin(*words, flags=""):
    options = ["--memspace-cases=100", f"--memspace-flags={FLAGS} {flags}", "--junitxml=r.xml"]
    done = python("-m", "pytest", "-p", "memspace.pytest_plugin", *options, *words)
    return done, outcomes("r.xml")


def kinds(tests):
    return {outcome for outcome, _ in tests.values()}


def test_each_rule_is_a_test_that_passes_or_says_why_it_was_not_exercised(with_numpy):
    done, tests = plugin("--memspace", "numpy")
    assert done.returncode == 0, done.stdout
    rules = answer("check", "--backend", "numpy", "--cases", 100, *FLAGS.split())[1]["rules"]
    assert list(tests) == [f"memspace.numpy {id}" for id in rules]
    for (outcome, text), rule in zip(tests.values(), rules.values()):
        assert outcome == ("passed" if rule["exercised"] else "skipped")
        assert rule.get("why_not", "") in text
    assert kinds(tests) == {"passed", "skipped"}
    assert not Path("memspace-failures").exists()


def test_a_broken_rule_fails_and_its_saved_program_is_a_test_until_it_is_fixed(with_numpy):
    backend = ["--memspace", write("./mine.py", ALIASING)]
    write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    write_test = Path("tests/test_own.py")
    write_test.parent.mkdir()
    write_test.write_text("import os\ndef test_moves_away(): os.chdir('/')\n")
    done, tests = plugin(*backend)
    assert done.returncode == 1
    outcome, text = tests["memspace.mine.py copy.fresh"]
    assert outcome == "failure" and "replay: memspace run memspace-failures/mine.py/" in text
    assert "import numpy as np" in text and "= np.asarray(" in text

    saved = list(Path("memspace-failures/mine.py").glob("copy.fresh*.prog"))
    only_saved = ["-k", "prog and copy.fresh"]
    _, tests = plugin(*backend, *only_saved)
    assert len(tests) == len(saved) > 0 and kinds(tests) == {"failure"}
    assert plugin("--memspace", "cpu", *only_saved)[1] == {}
    write("mine.py", ADAPTER)
    _, tests = plugin(*backend, *only_saved, ".")
    assert len(tests) == len(saved) and "passed" in kinds(tests) and "failure" not in kinds(tests)


def test_a_program_that_checks_nothing_is_skipped_and_a_wrong_one_fails():
    write("idle.prog", "sync\n")
    write("wrong.prog", "x = pot h ram\n")
    _, tests = plugin("--memspace=cpu", "-k=prog")
    assert tests["idle.prog cpu"][0] == "skipped"
    assert tests["wrong.prog cpu"][0] == "failure" and "wrong.prog:1" in tests["wrong.prog cpu"][1]


def test_a_known_failure_is_an_expected_one():
    write("kept.prog", "topology two-cpus\nx = alloc u8[1] ram\ny = put x ram mode=copy\n")
    known = ["--memspace-known", accepting("copy.fresh")]
    done, tests = plugin("--memspace=cpu", *known, "-k=fresh or kept", flags=f"--fault {FAULT}")
    assert done.returncode == 0
    assert len(tests) == 2 and kinds(tests) == {"xfailed"}
    assert all("not yet" in text for _, text in tests.values())


def counted(name):
    """A backend that leaves a line in the file each time that it starts."""
    return f"exec:echo >> {name}; exec {MEMSPACE} serve"


def test_each_backend_has_one_campaign_and_only_if_a_test_of_it_runs():
    both = ["--memspace", counted("first"), "--memspace", "model"]
    done, _ = plugin(*both, "--collect-only", "-q")
    assert done.returncode == 0 and "memspace::model::copy.fresh" in done.stdout
    assert list(plugin(*both, "-k", "model and copy.values")[1]) == ["memspace.model copy.values"]
    assert not Path("first").exists()
    done, tests = plugin(*both)
    assert done.returncode == 0 and len(tests) == 2 * len(answer("rules")[1]["rules"])
    answer("check", "--backend", counted("alone"), "--cases", 100, *FLAGS.split())
    assert Path("first").read_text() == Path("alone").read_text()


@pytest.mark.parametrize(
    ("backend", "text", "words"),
    [
        ("exec:false", "", "did not start"),
        ("nunpy", "", "did you mean 'numpy'"),
        ("mine.py", ADAPTER + "    def read(self, x): misspelt\n", "NameError"),
        ("cpu", "", "nothing was checked"),
    ],
    ids=["unavailable", "unknown", "adapter-error", "checks-nothing"],
)
def test_a_campaign_that_goes_wrong_is_never_green(backend, text, words, with_numpy):
    write("mine.py", text)
    write("none.json", json.dumps({"undefined": {"*": ["basic"]}}))
    flags = "--capabilities none.json" if backend == "cpu" else ""
    done, tests = plugin("--memspace", backend, "-k", "order.queue or data.values", flags=flags)
    assert done.returncode == 1
    assert sorted(outcome for outcome, _ in tests.values()) == ["failure", "skipped"]
    assert words in done.stdout


def test_no_rule_passes_once_fail_fast_has_stopped_the_campaign():
    chosen = ["--memspace=cpu", "-k=copy.fresh or copy.values"]
    done, tests = plugin(*chosen, flags="--fail-fast")
    assert done.returncode == 0 and kinds(tests) == {"passed"}
    _, tests = plugin(*chosen, flags=f"--fail-fast --fault {FAULT}")
    assert tests["memspace.cpu copy.fresh"][0] == "failure"
    outcome, text = tests["memspace.cpu copy.values"]
    assert outcome == "skipped" and "--fail-fast" in text and "copy.fresh" in text


@pytest.mark.parametrize("words", ["time 10s", "known=nope.yaml", "out=memspace-failures"])
def test_an_option_without_a_backend_is_a_usage_error_unless_it_is_in_addopts(words):
    write("test_own.py", "def test_own(): pass\n")
    run = ["-m", "pytest", "-p", "memspace.pytest_plugin"]
    done = python(*run, *f"--memspace-{words}".split())
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "add --memspace BACKEND" in done.stderr
    write("pytest.ini", f"[pytest]\naddopts = --memspace-{words}\n")
    assert python(*run).returncode == 0


def test_without_the_flag_the_plugin_adds_nothing(monkeypatch):
    monkeypatch.setenv("MEMSPACE_PROGRAM", "/no/such/program")
    write("p.prog", UPLOAD)
    write("test_own.py", "def test_own(): pass\n")
    python("-m", "pytest", "-p", "memspace.pytest_plugin", "--junitxml=r.xml")
    assert outcomes("r.xml") == {"test_own test_own": ("passed", "")}
    done, _ = plugin("--memspace", "cpu")
    assert done.returncode == 2 and "there is no program at /no/such/program" in done.stdout
    assert not Path("memspace-failures").exists()
