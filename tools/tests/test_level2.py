"""Conversions, positions, resizes and compiled groups, through the base of the adapters."""

import json
from collections import Counter
from pathlib import Path

import pytest

from running import ROOT, answer, memspace
from runtimes import RUNTIMES
from test_scripts import exit_status
from toys import run_on_toy, toy_env, toy_flags

ADAPTER = """
from toy_adapter import Toy

class Later(Toy):
    types = Toy.types | {"pred": "np.dtype('bool')"}
    declared = Toy.declared | {
        "host": ["true-bytes"],
        "put": ["alias", "convert", "true-bytes"],
        "slice": ["negative-positions", "mask"],
    }
    undeclared = Toy.undeclared | {"resize": ["other-holders"]}

    def put_via_astype(self, x, convert):
        return convert and f"toy.astype({x}, {self.types[convert]})"

    def take(self, x, at, axis):
        call = "compress" if at.type == "pred" else "take"
        return None if at.host else f"toy.{call}({x}, {at}, {axis})"

    def resize(self, x, dims):
        return f"toy.resize({x}, {dims})"

    def compile_via_often(self, function, inputs):
        return f"toy.compile({function})({', '.join(map(str, inputs))})"

    def compile_via_seldom(self, function, inputs):
        return f"{function}({', '.join(map(str, inputs))})"
"""
SERVE = ROOT / "backends/remote/python/serve.py"
TWO = "g = host s32[3] data=1,2,3; a = put g ram; h = host s32[3] data=4,5,6; b = put h ram"
# Done twice, it would undo itself.
SWAP = f"{TWO}; compiled; t = put a ram; copy b a; copy t b; free t; end; read a; read b"
TRUE_BYTE = "h = host pred[1] data=255; x = put h ram convert=s32; read x"
FROM_THE_END = f"{TWO}; j = host s32[1] data=-1; i = put j ram; y = slice a at=i; read y"
# The copy is valid only if the mask's values are known.
MASKED = (
    f"{TWO}; k = host pred[3] data=1,0,0; m = put k ram; y = slice a at=m; "
    "j = host s32[1] data=9; z = put j ram; copy y z; read z"
)
SHARED = "h = host s32[2] data=iota; x = put h ram mode=alias; resize x size=6; describe x"


@pytest.fixture(autouse=True)
def adapter(empty_folder):
    Path("later.py").write_text(ADAPTER)


def run(program, bugs):
    return run_on_toy(program, bugs, adapter="./later.py")


@pytest.mark.parametrize(
    ("bug", "program", "rule", "words"),
    [
        ("compile-drops-writes", SWAP, "compile.same", "def function(a, b):\n    t = toy.array(a"),
        ("compile-crashes", SWAP, "error.survives", "toy.compile(function)(a, b)"),
        ("compile-refuses", SWAP, "compile.same", "toy.compile(function)(a, b)"),
        ("converts-bytes", TRUE_BYTE, "copy.convert", "toy.astype(h"),
        ("clips", FROM_THE_END, "copy.values", "toy.take(a, i, 0)"),
        ("masks-backwards", MASKED, "copy.values", "toy.assign(z, y)"),
        ("resizes-first", SHARED, "error.clean", "with contextlib.suppress(Exception):"),
    ],
)
def test_a_fault_breaks_its_rule_and_has_a_script(bug, program, rule, words):
    status, report = run(program, "")
    assert (status, report["failures"]) == (0, [])
    failure = run(program, bug)[1]["failures"][0]
    assert (failure["rule"], failure["script_reproduces"]) == (rule, True), failure
    assert words in failure["script"]
    assert exit_status(failure["script"], "") == 0


def test_a_group_takes_the_compiler_that_it_names():
    assert run(SWAP.replace("compiled", "compiled via=seldom"), "compile-drops-writes")[0] == 0
    assert run(SWAP.replace("compiled", "compiled via=often"), "compile-drops-writes")[0] == 1


def test_an_op_on_a_host_array_parts_a_function_in_two():
    program = f"{TWO}; compiled; t = put a ram; copy b a; fill h 9; u = put h ram; copy u b; end"
    status, report = run(f"{program}; read a; read b; read t", "")
    assert (status, report["rules"]["compile.same"]["exercised"] > 0) == (0, True)


def test_a_campaign_draws_spellings_by_their_weights():
    Path("counting.py").write_text(
        "import later\nclass Counting(later.Later):\n    weights = {'clone': 50}\n"
    )
    flags = toy_flags("./counting.py")
    declared = json.loads(memspace("capabilities", *flags, env=toy_env("")).stdout)
    assert declared["spellings"]["put"] == {"array": 1, "clone": 50, "astype": 1}
    serve = f"{RUNTIMES['numpy-2.4'].python} -B {SERVE} ./counting.py"
    answer("check", "--backend", f"exec:tee sent | {serve}", "--cases", 100, env=toy_env(""))
    requests = map(json.loads, Path("sent").read_text().splitlines())
    drawn = Counter(request.get("via") for request in requests if request["op"] == "put")
    assert drawn["clone"] > 10 * drawn["array"] > 0


def test_a_group_makes_up_no_donation_for_a_library_that_has_none():
    program = f"{TWO}; compiled; t = put a ram mode=donate; end; read t"
    Path("a.prog").write_text(program.replace("; ", "\n") + "\n")
    done = memspace("run", "a.prog", *toy_flags("./later.py"), env=toy_env(""))
    assert "a donation" in done.stdout, done.stdout + done.stderr
