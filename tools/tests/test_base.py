"""The base of adapters that write Python: spellings, queues, and whose an exception is."""

import json
import subprocess
from pathlib import Path

import pytest

from running import ROOT, answer, memspace
from runtimes import RUNTIMES
from toys import run_on_toy, toy_env, toy_flags

pytestmark = pytest.mark.usefixtures("empty_folder")

PUT = "h = host u8[2]; x = put h ram mode=copy"


def variant(body):
    Path("variant.py").write_text(
        f"import memspace, toy_adapter\nclass Variant(toy_adapter.Toy):\n    {body}\n"
    )
    return "./variant.py"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def put_via_array(self, x): return f'toy.arry({x})'", "AttributeError"),
        ("def put_via_array(self, x): return f'tyo.array({x})'", "NameError"),
        ("def put_via_array(self, x): return f'toy.array({x}'", "SyntaxError"),
        ("def put_via_array(self, x): return f'toy.array({x}, cpy=1)'", "unexpected keyword"),
        ("def put_via_array(self, x): return 'a = 1\\nb = 2'", "do not bind self.result"),
        ("def put_via_array(self, x): return x", "must return source"),
        ("def put_via_array(self, x): return {}[x.type]", "KeyError"),
        ("def put_via_array(self, x): raise ValueError('mine')", "ValueError: mine"),
        ("def pt_via_array(self, x): pass", "spells no op"),
        ("def address(self, x): return f'{x}.adress'", "AttributeError"),
        ("put_via_array = put_via_clone = None", "has no method put"),
        ("setup = 'misspelt'", "NameError"),
    ],
)
def test_a_slip_is_the_adapters_error(body, words):
    Path("a.prog").write_text(PUT.replace("; ", "\n"))
    done = memspace("run", "a.prog", *toy_flags(variant(body)), env=toy_env(""))
    assert done.returncode == 2, done.stdout + done.stderr
    assert words in done.stderr and "variant.py" in done.stderr


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("types = ['float32']", "Variant.types: 'float32' is no type; write 'f32'"),
        ("types = {'f33': 'np.float32'}", "Variant.types: 'f33' is no type; did you mean 'f32'?"),
        ("types = 'f32'", "Variant.types: 'f32' has the wrong form; write it as in ['f32'"),
        ("def start(self): self.types = ['int8']", "Variant.types: 'int8' is no type; write 's8'"),
        ("limits = {'rank': 2}", "Variant.limits: {'rank': 2} has the wrong form; write it as in"),
        ("limits = {'*': {'rnak': 2}}", "Variant.limits: 'rnak' is no limit; did you mean 'rank'?"),
        ("declared = {'putt': []}", "Variant.declared: 'putt' is no op; did you mean 'put'?"),
        ("undefined = ['clamp']", "Variant.undefined: ['clamp'] has the wrong form"),
        ("compiled = ['take']", "Variant.compiled: 'take' is no op; write 'slice'"),
        ("sharing = ['ram', 'ram']", "Variant.sharing: ['ram', 'ram'] has the wrong form"),
        ("weights = {'clone': 0}", "Variant.weights: {'clone': 0} has the wrong form"),
        ("topology = {'spaces': []}", "Variant.topology: {'spaces': []} has the wrong form"),
        ("remarks = 'slow'", "Variant.remarks: 'slow' has the wrong form"),
        ("oldest = '2.0'", "Variant.oldest: '2.0' has the wrong form"),
        ("def put_via_array(self, x, mdoe): pass", "variant.py:3: put_via_array requires 'mdoe'"),
        ("def put_via_array(self, x, *, mdoe): pass", "did you mean 'mode'?"),
        ("def alloc(self, x, type, dims): pass", "variant.py:3: alloc requires 'x'"),
        ("def copy(self, x, y, window): pass", "variant.py:3: copy requires 'window'"),
    ],
)
def test_a_wrong_attribute_or_parameter_is_named_with_its_cure(body, words):
    Path("a.prog").write_text(PUT.replace("; ", "\n"))
    done = memspace("run", "a.prog", *toy_flags(variant(body)), env=toy_env(""))
    assert done.returncode == 2, done.stdout + done.stderr
    assert words in done.stderr and "variant.py" in done.stderr
    assert "install Python" not in done.stderr and "Traceback" not in done.stderr


def test_a_word_that_only_the_program_can_check_is_an_error_of_the_adapter_too():
    done = memspace(
        "capabilities", *toy_flags(variant("declared = {'put': ['alais']}")), env=toy_env("")
    )
    assert (done.returncode, "alais" in done.stderr) == (2, True), done.stderr
    assert "install Python" not in done.stderr


def test_an_adapter_may_name_every_type_of_the_program_and_have_parameters_of_its_own():
    listed = answer("capabilities", "--backend", "model")[1]
    own = "def put_via_array(self, x, *more, own=1, **keys): pass"
    adapter = variant(f"types = {listed['types']}\n    {own}")
    done = memspace("capabilities", *toy_flags(adapter), env=toy_env(""))
    assert done.returncode == 0, done.stderr


def test_a_declared_op_without_a_line_fails_and_says_why_it_has_no_script():
    adapter = variant("def put_via_array(self, x): raise memspace.Unsupported('later')")
    (failure,) = run_on_toy(PUT, "", adapter=adapter)[1]["failures"]
    assert (failure["script"], failure["script_note"]) == (None, "no line ran: later")


def test_a_missing_library_gets_its_cure():
    adapter = variant("imports, package = 'import absent', 'absent-on-pip'")
    done = memspace("check", *toy_flags(adapter), env=toy_env(""))
    assert done.returncode == 3 and "pip install absent-on-pip" in done.stderr


def test_via_picks_a_spelling_and_a_wrong_one_is_remarked_on():
    assert run_on_toy(f"{PUT} via=clone", "clone-aliases")[0] == 1
    assert run_on_toy(f"{PUT} via=array", "clone-aliases")[0] == 0
    assert run_on_toy(PUT, "clone-aliases")[0] == 0
    status, report = run_on_toy(f"{PUT} via=cloen", "clone-aliases")
    assert status == 0 and "a.prog:2: via=array was used" in report["remarks"][-1]
    assert answer("run", "a.prog", "--backend", "cpu", "--topology", "one-gpu")[0] != 1


@pytest.mark.parametrize(
    ("options", "by_schedule"),
    [
        ({}, ["array", "asarray_c", "asarray_f", "copy", "reshape", "array"]),
        ({"layout": {}}, ["empty"] * 6),
    ],
)
def test_a_program_without_via_gets_the_spelling_that_it_always_got(options, by_schedule):
    requests = [{"op": "hello", "version": 1}]
    for schedule in range(6):
        requests += [
            {"op": "reset", "schedule": schedule},
            {"op": "host", "result": 0, "type": "u8", "dims": [1], "space": "ram", "data": "00"},
            {"op": "put", "result": 1, "source": 0, "space": "ram"} | options,
        ]
    serve = [RUNTIMES["numpy-2.4"].python, ROOT / "backends/remote/python/serve.py", "numpy"]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    replies = subprocess.run(serve, input=lines, capture_output=True, text=True).stdout.splitlines()
    assert [json.loads(reply)["via"] for reply in replies[3::3]] == by_schedule
    assert "empty" not in json.loads(replies[0])["capabilities"]["spellings"]["put"]


def test_a_campaign_passes_with_queues_and_a_producer_of_the_old_dlpack():
    flags = [*toy_flags(), "--cases", 400, "--max-elements", 8]
    status, report = answer("check", *flags, env=toy_env(""))
    assert (status, report["failures"]) == (0, [])
    exercised = {rule for rule, counts in report["rules"].items() if counts["exercised"]}
    assert {"order.queue", "life.released", "alias.required", "error.refused"} <= exercised


@pytest.mark.parametrize("name", ["numpy", "jax"])
def test_a_subclass_of_a_released_adapter_still_runs(name):
    Path("mine.py").write_text(
        f"import {name}_adapter\nclass Mine({name}_adapter.{name.title()}Adapter): pass\n"
    )
    runtime = RUNTIMES["numpy-2.4"]
    _, report = answer("check", *toy_flags("./mine.py"), "--cases", 30, "--known", runtime.known)
    assert report["stopped"] is None and report["rules"]["copy.values"]["exercised"] > 0
    assert all(failure["script"] is None for failure in report["failures"])
