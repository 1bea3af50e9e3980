"""A failure that a known file accepts takes no other with it."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from proxied import FAULT, FEW, UPLOAD, accepting, answer, proxy, write
from running import memspace


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unaccepted(program, backend, known, *flags):
    words = ["run", write("a.prog", program), "--backend", backend, "--known", accepting(known)]
    status, report = answer(*words, *flags)
    causes = [" ".join(failure["cause"].split()[:2]) for failure in report["failures"]]
    assert status == (1 if causes else 0)
    return causes


@pytest.mark.parametrize("op", ["put", "queue"])
def test_a_crash_is_not_traced_to_an_accepted_one_that_comes_after_it(op):
    program = UPLOAD + "q = queue cpu0\nfill x 7 queue=q\nsync q\n"
    backend = proxy("dies_in_fill_and_once_in", op)
    assert unaccepted(program, backend, "error.survives fill") == [f"error.survives {op}"]


@pytest.mark.parametrize(
    "ending", ["copy g y\nread y", "read x\ncopy g y\nread y", "copy g y\nz = put y ram\nread z"]
)
def test_a_wrong_value_is_no_echo_of_an_accepted_one_in_another_array(ending):
    program = UPLOAD + f"g = host f32[2] data=noise:1\ny = put h ram\nfill x 7\n{ending}\n"
    backend = proxy("loses_fills_and_copies")
    assert unaccepted(program, backend, "data.values fill") == ["copy.values copy"]


def test_a_wrong_value_that_is_only_passed_on_stays_accepted():
    program = UPLOAD + "fill x 7\ny = put x ram\nread y\nread x\n"
    assert unaccepted(program, proxy("loses_fills"), "data.values fill") == []


@pytest.mark.parametrize(
    ("ending", "known"), [("fill x 7\n", "error.survives fill"), ("", "error.survives exit")]
)
def test_a_lost_capability_fails_whatever_else_is_accepted(ending, known):
    pin = write("pin.json", memspace("capabilities", "--backend", proxy("sound")).stdout)
    backend = proxy("dies_in_fill_and_has_lost_busy")
    causes = unaccepted(UPLOAD + ending, backend, known, "--capabilities", pin)
    assert causes == ["error.survives start"]


def test_a_race_in_a_saved_program_stops_the_run_after_an_accepted_failure():
    Path("out").mkdir()
    race = "z = put h ram\nq = queue cpu0\nfill z 7 queue=q\nread z\n"
    write("out/a.prog", f"topology two-cpus\n{UPLOAD}y = put x ram\n{race}")
    status, report = answer(
        "check", *FAULT, *FEW, "--known", accepting("copy.fresh"), "--out", "out"
    )
    assert (status, "out/a.prog:9" in report["stopped"]) == (2, True)


def test_junit_shows_an_accepted_failure_beside_another_under_its_rule():
    flags = ["--known", accepting("copy.fresh from=host"), "--junit", "a.xml", "--cases", 300]
    memspace("check", *FAULT, "--fault", "forced-upload-aliases-host", *flags)
    suite = ElementTree.parse("a.xml")
    assert suite.find(".//*[@name='copy.fresh']/failure") is not None
    assert "not yet" in suite.find(".//*[@name='copy.fresh (known)']/skipped").get("message")
