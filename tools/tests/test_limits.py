"""Declared limits: what they excuse, and how they are read, printed and pinned."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from proxied import broken_rules, write
from running import MEMSPACE, answer, memspace

FEW = ["--cases", 300, "--jobs", 1, "--shrink-time", "0.2s"]
# The model, with the limits given. It refuses or spoils each `put` of more than two axes.
NARROW = """
import json, subprocess, sys
program, limits, beyond = sys.argv[1:]
inner = subprocess.Popen([program, "serve", "--backend", "model"], stdin=-1, stdout=-1, text=True)
dims, spoilt = {}, set()
for line in sys.stdin:
    request = json.loads(line)
    too_deep = request["op"] == "put" and len(dims.get(request["source"], [])) > 2
    if too_deep and beyond == "refuse":
        print(json.dumps({"refused": "too many axes"}), flush=True)
        continue
    print(line, end="", file=inner.stdin, flush=True)
    reply = json.loads(inner.stdout.readline())
    if request["op"] == "reset":
        dims, spoilt = {}, set()
    if request["op"] == "hello":
        reply["capabilities"]["limits"] = json.loads(limits)
    if "dims" in reply and "result" in request:
        dims[request["result"]] = reply["dims"]
    if too_deep:
        spoilt.add(request["result"])
    if request["op"] == "read" and request["source"] in spoilt and "data" in reply:
        reply["data"] = "0" * len(reply["data"])
    print(json.dumps(reply), flush=True)
"""


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def narrow(limits, beyond="refuse"):
    words = [sys.executable, "-S", write("narrow.py", NARROW), MEMSPACE, json.dumps(limits), beyond]
    return "exec:" + shlex.join(words)


def upload(shape):
    return write("p.prog", f"h = host {shape} data=iota\nx = put h ram\nread x\nread h\n")


@pytest.mark.parametrize("op", ["*", "put"])
def test_a_campaign_passes_once_the_limit_is_declared(op):
    status, report = answer("check", "--backend", narrow({op: {"rank": 2}}), *FEW)
    assert status == 0
    assert report["rules"]["copy.values"]["exercised"] > 300


@pytest.mark.parametrize("limits", [{}, {"put": {"rank": 3}}, {"copy": {"rank": 2}}])
def test_a_limit_excuses_nothing_else(limits):
    assert answer("check", "--backend", narrow(limits), *FEW, "--fail-fast")[0] == 1


def test_diff_keeps_to_the_limits_of_both():
    assert answer("diff", "model", narrow({"put": {"rank": 2}}), *FEW)[0] == 0


@pytest.mark.parametrize(
    ("shape", "limit", "value"),
    [
        ("s16[2,3,4]", "rank", 3),
        ("s16[2,3,4]", "elements", 24),
        ("s16[2,3,4]", "bytes", 48),
        ("s16[2,3,4]", "extent", 4),
        ("s16[2,3,4]", "stride", 12),
        ("s16[2,3,4] strides=-20,4,1", "stride", 20),
        ("s16[2,3,4] strides=-20,4,1", "bytes", 64),
    ],
)
def test_a_refusal_is_excused_only_beyond_the_limit(shape, limit, value):
    for greatest, status in ((value, 1), (value - 1, 0)):
        done = memspace("run", upload(shape), "--backend", narrow({"put": {limit: greatest}}))
        assert done.returncode == status, done.stdout + done.stderr


def test_a_wrong_value_beyond_a_limit_is_still_a_failure():
    backend = narrow({"*": {"rank": 2}}, beyond="spoil")
    status, report = answer("run", upload("s16[2,3,4]"), "--backend", backend)
    assert (status, broken_rules(report)) == (1, {"copy.values"})


def test_capabilities_prints_the_limits_as_it_reads_them():
    limits = {"*": {"rank": 4, "bytes": 2**40}, "put": {"rank": 6, "stride": 9}}
    printed = memspace("capabilities", "--backend", narrow(limits)).stdout
    assert json.loads(printed)["limits"] == limits
    pinned = memspace("capabilities", "--capabilities", write("pin.json", printed)).stdout
    assert json.loads(pinned)["limits"] == limits
    assert "limits" not in json.loads(memspace("capabilities").stdout)


@pytest.mark.parametrize(("rank", "lost"), [(2, True), (3, False), (4, False)])
def test_a_limit_below_the_pinned_one_is_a_loss(rank, lost):
    write("pin.json", memspace("capabilities", "--backend", narrow({"put": {"rank": 3}})).stdout)
    backend = narrow({"put": {"rank": rank}})
    done = memspace("run", upload("s16[2]"), "--backend", backend, "--capabilities", "pin.json")
    assert done.returncode == int(lost)
    assert ("pins: `put rank above 2`" in done.stdout + done.stderr) == lost


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ([4], "must be an object"),
        ({"rank": 4}, '"rank" belongs under an op'),
        ({"putt": {"rank": 4}}, "did you mean 'put'?"),
        ({"put": 4}, '"put" must be an object'),
        ({"*": {"rnak": 4}}, "rank"),
        ({"*": {"rank": -1}}, '"rank" of "*" cannot be -1'),
        ({"*": {"rank": True}}, "cannot be true"),
        ({"put": {"bytes": "1GiB"}}, '"bytes" of "put" cannot be "1GiB"'),
        ({"*": {"extent": 2.5}}, "give a whole number"),
        ({"*": {"elements": 0}}, "from 1"),
        ({"*": {"stride": 2**64}}, "leave it out"),
    ],
)
def test_a_bad_limit_is_named(limits, words):
    Path("pin.json").write_text(json.dumps({"limits": limits}))
    done = memspace("check", "--backend", "cpu", "--capabilities", "pin.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert 'pin.json: "limits": ' in done.stderr and words in done.stderr
    done = memspace("check", "--backend", narrow(limits))
    assert done.returncode == 3 and words in done.stderr
