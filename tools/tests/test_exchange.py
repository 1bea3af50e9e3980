"""Several adapters in one process: NumPy beside the toy library, whose bugs are planted."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from running import answer, memspace
from runtimes import PAIRS, RUNTIMES
from toys import ADAPTER, run_on_toy, toy_env, toy_flags

PAIR = f"numpy+{ADAPTER}"
START = "h = host s32[4] data=1,2,3,4; x = put h {}_ram mode=alias; y = put x {}_ram mode=may-alias"
FROM_TOY, TO_TOY = START.format("toy", "numpy"), START.format("numpy", "toy")
LET_GO = "; free h; free x; free y; usage"


def python():
    return RUNTIMES["numpy-2.4"].python


def table(bugs, *flags):
    return memspace("exchange", "numpy", ADAPTER, "--python", python(), *flags, env=toy_env(bugs))


def outcomes(bugs):
    done = table(bugs, "--json")
    cells = json.loads(done.stdout)["cells"]
    return done.returncode, {
        (c["producer"] == "numpy", c["array"]): (c["outcome"], c["side"])
        for c in cells
        if c["via"] == "dlpack"
    }


@pytest.mark.parametrize(
    ("bugs", "program", "side"),
    [
        ("exports-backwards", FROM_TOY + "; read y", "producer"),
        ("export-crashes", FROM_TOY, "producer"),
        ("export-leaks", FROM_TOY + LET_GO, "producer"),
        ("imports-backwards", TO_TOY + "; read y", "consumer"),
        ("import-crashes", TO_TOY, "consumer"),
        ("import-refuses", TO_TOY, "consumer"),
        ("import-leaks", TO_TOY + LET_GO, "consumer"),
        ("import-lets-go", TO_TOY + "; free h; free x; usage; read y", "consumer"),
    ],
)
def test_a_planted_fault_is_blamed_on_its_side(empty_folder, bugs, program, side):
    assert run_on_toy(program, "", adapter=PAIR)[0] == 0
    status, report = run_on_toy(program, bugs, adapter=PAIR)
    failure = report["failures"][0]
    assert (status, failure["side"], failure["script_reproduces"]) == (1, side, True)
    assert failure["blame"].startswith(f"The {side}, Toy 1.2.3+toy, is to blame")
    assert f"# The {side}, " in failure["script"]
    fixed = subprocess.run([python(), "-c", failure["script"]], env=toy_env(""))
    assert fixed.returncode == 0


def test_the_consumer_gets_the_producers_own_object(empty_folder):
    _, report = run_on_toy(FROM_TOY + "; read y", "exports-backwards", adapter=PAIR)
    assert " y = np.from_dlpack(x, copy=None)\n" in report["failures"][0]["script"]
    shown = memspace("run", "a.prog", *toy_flags(PAIR), env=toy_env("exports-backwards")).stdout
    assert "blame:  The producer, Toy" in shown


def test_a_failure_without_a_crossing_blames_neither_side(empty_folder):
    _, report = run_on_toy("h = host s32[4]; x = put h toy_ram", "aliases", adapter=PAIR)
    assert "side" not in report["failures"][0]


def test_a_refusal_that_no_documentation_rules_out_is_no_finding(empty_folder):
    program = TO_TOY.replace("s32[4]", "s32[4] strides=-1")
    assert run_on_toy(program, "import-refuses", adapter=PAIR)[0] == 0


def test_a_campaign_finds_a_fault_of_a_crossing(empty_folder):
    flags = [*toy_flags(PAIR), "--cases", 150]
    status, report = answer("check", *flags, env=toy_env(""))
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["alias.honest"]["exercised"] > 50
    _, report = answer("check", *flags, env=toy_env("exports-backwards"))
    assert "producer" in {failure.get("side") for failure in report["failures"]}


def test_no_write_reaches_an_immutable_array(empty_folder):
    Path("a.prog").write_text(
        "h = host s32[16]\nx = put h numpy_ram mode=alias\ny = put x jax_cpu0_device mode=alias\n"
        "fill x 1\nexpect refused\nfree y\nfill x 2\nread h\n"
    )
    status, report = answer("run", "a.prog", "--backend", "numpy+jax", "--python", python())
    assert (status, report["rules"]["data.values"]["exercised"]) == (0, 1)


def test_a_plus_in_a_files_name_parts_nothing(empty_folder):
    shutil.copy(ADAPTER, "c++.py")
    for backend, spaces in [("c++.py", ["far"]), ("c++.py+numpy+numpy", ["c___ram", "numpy2_ram"])]:
        puts = "".join(f"; x{n} = put h {space}" for n, space in enumerate(spaces))
        assert run_on_toy(f"h = host s32[4]{puts}", "", adapter=backend)[0] == 0


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("numpy+", "an adapter on each side"),
        ("numpy+cpu", "cpu is no Python adapter"),
        ("numpy+troch", "did you mean 'torch'"),
        ("numpy+./gone.py", "there is no adapter file"),
    ],
)
def test_a_bad_member_is_named(empty_folder, backend, words):
    done = memspace("check", "--backend", backend, "--python", python())
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_adapters_that_define_one_name_differently_are_refused(empty_folder):
    Path("other.py").write_text(ADAPTER.read_text().replace("unused = 1", "unused = 2"))
    done = memspace("check", *toy_flags(f"other.py+{ADAPTER}"), env=toy_env(""))
    assert (done.returncode, "both define 'unused'" in done.stderr) == (3, True), done.stderr


def test_the_table_shows_what_was_observed():
    status, seen = outcomes("")
    assert status == 0
    assert seen[True, "f32"] == seen[False, "f32"] == ("shares", None)
    assert (seen[True, "copy"][0], seen[True, "conj"][0]) == ("copies", "absent")
    assert outcomes("import-refuses")[1][True, "f32"] == ("refused", None)
    status, seen = outcomes("exports-backwards import-crashes")
    assert status == 1
    assert seen[False, "f32"] == ("wrong", "producer")
    assert seen[True, "f32"] == seen[True, "x.T"] == ("crashes", "consumer")


def test_the_table_as_text_names_each_fault():
    shown = table("imports-backwards").stdout
    assert "to Toy 1.2.3+toy\n" in shown
    assert "the result has other values; the consumer is to blame" in shown


def test_the_table_says_what_cannot_run():
    done = memspace("exchange", "numpy", "cupy", "--python", python())
    assert (done.returncode, done.stdout, "cupy: " in done.stderr) == (3, "", True)
    assert memspace("exchange", "numpy", "--python", python()).returncode == 2


def test_a_known_file_includes_those_of_the_members(empty_folder):
    program, known = "h = host s32[4]; x = put h toy_ram", ["--known", "in/pair.yaml"]
    Path("in").mkdir()
    Path("in/pair.yaml").write_text("version: 1\ninclude: [toy.yaml]\n")
    Path("in/toy.yaml").write_text("known:\n  - {cause: copy.fresh put, reason: It aliases}\n")
    status, report = run_on_toy(program, "aliases", *known, adapter=PAIR)
    assert (status, report["known_failures"][0]["reason"]) == (0, "It aliases")
    with Path("in/pair.yaml").open("a") as pair:
        pair.write("known:\n  - {cause: copy.fresh, reason: Its own}\n")
    _, report = run_on_toy(program, "aliases", *known, adapter=PAIR)
    assert report["known_failures"][0]["reason"] == "Its own"
    for text, words in [("include: [pair.yaml]", "includes no other"), (None, "pair.yaml:2")]:
        Path("in/toy.yaml").write_text(text) if text else Path("in/toy.yaml").unlink()
        done = memspace("run", "a.prog", *known)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("pair", [pair.case() for pair in PAIRS.values()])
def test_a_campaign_on_real_libraries_finds_only_what_is_known(empty_folder, pair):
    status, report = answer("check", *pair.flags, "--known", pair.known, "--cases", 300)
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["alias.honest"]["exercised"] > 100
