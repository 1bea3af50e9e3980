"""A failure's script fails while the bug is there, and passes once it is fixed."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, answer, memspace
from runtimes import RUNTIMES
from test_docs import blocks
from toys import run_on_toy, toy_env, toy_flags

pytestmark = pytest.mark.usefixtures("empty_folder")

PUT = "h = host s32[2,3] data=iota; x = put h ram mode=copy"
IMPORT = "h = host s32[4] data=iota; d = export h byte_offset=yes; x = import d mode=may-alias"
OF_A_BUFFER = "h = host u8[4]; y = put h ram mode=copy; d = export y; x = import d mode=may-alias"
QUEUES = (
    f"{PUT}; a = queue cpu; b = queue cpu; busy a 300ms; fill x 1 queue=a; e = record a; wait b e; "
    "fill x 2 queue=b; sync b; sync a; read x"
)
# The bug, a program that shows it, and words of its script.
BUGS = [
    ("aliases", PUT, "assert x.address != h.ctypes.data"),
    ("aliases-if-aligned", PUT, "aligned(24)"),
    ("copies", "h = host u8[2]; x = put h ram mode=alias", "to refuse is right too"),
    ("refuses", PUT, "x = toy.array(h, ram, copy=True)\n"),
    ("crashes", PUT, "faulthandler.enable()"),
    ("look-crashes", PUT, "copy=True)\nx.address\n"),
    ("look-raises", PUT, "copy=True)\nx.address\n"),
    ("hangs", PUT, "dump_traceback_later(1,"),
    ("reads-backwards", f"{PUT}; read x", "assert_array_equal(x.numpy(), np.array([[0, 1, 2], [3,"),
    ("loses-the-last", "h = host s32[9,9] data=iota; x = put h ram mode=copy; raw x", ")[8, 8]"),
    ("loses-the-last", "h = host f32[999] data=noise:3; x = put h ram mode=copy; read x", "zlib"),
    ("quiets-nans", "h = host f32[99] data=noise:3; x = put h ram mode=copy; read x", "tobytes"),
    ("lies-of-strides", "h = host u8[2,2] data=iota; x = put h ram mode=copy; raw x", "as_strided"),
    ("ignores-order", f"{PUT} layout={{0,1}}", "assert got == [4, 8]"),
    ("flattens", PUT, "assert got == (2, 3)"),
    ("stays-in-ram", "h = host u8[2]; x = put h far mode=copy", 'assert got == "far"'),
    ("leaks", f"{PUT}; free h; usage", "assert alive() is None"),
    ("import-leaks", f"{IMPORT}; free x; usage", "weakref.ref(d)"),
    ("import-leaks", f"{OF_A_BUFFER}; free x; usage", "assert len(calls) == 1"),
    ("import-lets-go", IMPORT, "released too soon"),
    ("broadcasts", f"{PUT}; g = host s32[3]; y = put g ram mode=copy; copy y x", "been refused"),
    ("ignores-waits", QUEUES, "with a:\n    toy.later(x.data.fill, np.int32(1))"),
]


def exit_status(script, bugs):
    command = [RUNTIMES["numpy-2.4"].python, "-c", script]
    return subprocess.run(command, env=os.environ | toy_env(bugs), capture_output=True).returncode


@pytest.mark.parametrize(("bug", "program", "words"), BUGS, ids=[row[0] for row in BUGS])
def test_a_script_follows_its_bug(bug, program, words):
    status, report = run_on_toy(program, bug, *(["--op-timeout", "1s"] if bug == "hangs" else []))
    failure = report["failures"][0]
    script = failure["script"]
    assert (status, failure["script_reproduces"]) == (1, True), failure
    assert words in script
    assert script.startswith(f"# Toy 1.2.3+toy breaks {failure['rule']}: ")
    assert not re.search(r"import memspace|from memspace|unused", script)
    assert ("aligned(" in script) == (bug == "aliases-if-aligned")
    assert ("only integers" in script) == ("np.int32" in script)
    assert exit_status(script, bug) != 0
    assert exit_status(script, "") == 0


def test_a_refusal_fixes_it_where_the_rules_allow_one():
    _, report = run_on_toy("h = host u8[2]; x = put h ram mode=alias", "copies")
    assert exit_status(report["failures"][0]["script"], "refuses-to-share") == 0
    _, report = run_on_toy(PUT, "aliases")
    assert exit_status(report["failures"][0]["script"], "refuses") != 0


def test_a_crash_shows_its_python_stack_and_the_line():
    message = run_on_toy(PUT, "crashes")[1]["failures"][0]["message"]
    assert re.search(r'toy_library.py", line \d+ in array\n.*= toy.array\(x0, ram', message)


def test_it_says_so_when_a_script_does_not_reproduce():
    # The bug is one that only this adapter's process has.
    Path("spoilt.py").write_text(
        "import toy_library\nfrom toy_adapter import make\ntoy_library.BUGS.append('aliases')\n"
    )
    (failure,) = run_on_toy(PUT, "", adapter="./spoilt.py")[1]["failures"]
    assert (failure["script_reproduces"], failure["script_note"]) == (False, "it passes")
    done = memspace("run", "a.prog", *toy_flags("./spoilt.py"), env=toy_env(""))
    assert "DOES NOT REPRODUCE the failure: it passes" in done.stdout


def test_a_label_may_be_any_word():
    program = "np = host u8[2]; lambda = put np ram mode=copy"
    (failure,) = run_on_toy(program, "aliases")[1]["failures"]
    assert failure["script_reproduces"]


def test_a_campaign_pins_the_spelling_and_saves_the_script_beside_the_program():
    flags = [*toy_flags(), "--cases", 300, "--max-elements", 8, "--fail-fast"]
    status, report = answer("check", *flags, env=toy_env("clone-aliases"))
    failure = report["failures"][0]
    assert (status, failure["rule"], failure["via"]) == (1, "copy.fresh", "clone")
    assert "via=clone" in Path(failure["file"]).read_text()
    assert failure["script_file"] == failure["file"].replace(".prog", ".py")
    assert Path(failure["script_file"]).read_text() == failure["script"]
    assert "toy.clone(" in failure["script"]
    Path("report.json").write_text(
        memspace("check", *flags, "--json", env=toy_env("clone-aliases")).stdout
    )
    assert len(list(Path("memspace-failures").glob("*.py"))) == len(report["failures"])
    assert "    x1 = toy.clone(h1)" in memspace("merge", "report.json").stdout


def test_a_backend_without_an_adapter_has_none():
    flags = ["--backend", "cpu", "--fault", "same-space-copy-aliases", "--fail-fast"]
    failure = answer("check", *flags)[1]["failures"][0]
    assert (failure["script"], failure["script_reproduces"], failure["via"]) == (None, None, None)


def test_the_tutorial_takes_a_library_to_a_verdict(empty_folder):
    library, adapter = blocks("docs/tutorial.md", "python")
    assert len(adapter.splitlines()) < 40
    Path("toy.py").write_text(library)
    Path("adapt_toy.py").write_text(adapter)
    steps = [
        step
        for block in blocks("docs/tutorial.md", "shell")
        for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
    ]
    folders = [Path(MEMSPACE).parent, RUNTIMES["numpy-2.4"].python.parent, os.environ["PATH"]]
    script = "".join(f'{command} 2>&1\necho "@status $?"\n' for command, _ in steps)
    env = os.environ | {"PATH": os.pathsep.join(map(str, folders)), "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True).stdout
    results = re.findall(r"(.*?)@status (\d+)\n", output, re.DOTALL)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        assert (status != "0") == ("FAIL " in shown or "Error" in shown), f"{command}\n{printed}"
        assert all(line in printed for line in shown.splitlines() if line != "..."), printed
    assert "PASSED" in output


def test_the_least_adapter_of_the_manual_passes():
    Path("mine.py").write_text("from numpy import array\n")
    Path("least.py").write_text(blocks("docs/adapters.md", "python")[0])
    status, report = answer("check", *toy_flags("./least.py"), "--cases", 200)
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["copy.values"]["exercised"] > 50
