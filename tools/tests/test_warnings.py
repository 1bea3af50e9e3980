"""Inputs that are read, with a warning, though they may not say what their author meant."""

import json
from pathlib import Path

import pytest

from running import ROOT, memspace

MACHINE = """version: 1
devices: [{name: cpu, kind: cpu}]
spaces:
  - {name: ram$i, count: 2, kind: unpinned_host, devices: [cpu], %s}
"""
UPLOAD = "h = host f32[2] data=iota\nx = put h ram0\nread x\n"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("key", "unclear", "clear"),
    [
        ("bandwidth", "gb/s", "GB/s"),
        ("bandwidth", "mib/S", "MiB/s"),
        ("bandwidth", "b/s", "B/s"),
        ("capacity", "gb", "GB"),
        ("capacity", "kib", "KiB"),
        ("alignment", "b", "B"),
    ],
)
def test_a_unit_in_lower_case_is_read_as_bytes_with_one_warning(key, unclear, clear):
    def show(unit):
        return memspace("topo", "show", write("m.yaml", MACHINE % f"{key}: 64 {unit}"), "--json")

    warned, plain = show(unclear), show(clear)
    assert (warned.returncode, warned.stdout, plain.stderr) == (0, plain.stdout, "")
    (warning,) = warned.stderr.splitlines()
    assert warning.startswith(f"m.yaml:4: warning: '{unclear}'") and f"write '{clear}'" in warning


@pytest.mark.parametrize(
    "command",
    [
        ["check", "--backend", "cpu", "--cases", 20, "--jobs", 2, "--topology", "m.yaml"],
        ["diff", "model", "cpu", "--cases", 20, "--jobs", 1, "--topology", "m.yaml"],
        ["run", "p.prog", "--backend", "cpu"],
        ["simulate", "p.prog"],
        ["capabilities", "--topology", "m.yaml"],
    ],
    ids=lambda command: command[0],
)
def test_each_command_warns_once(command):
    write("m.yaml", MACHINE % "bandwidth: 100 gb/s")
    write("p.prog", "topology m.yaml\n" + UPLOAD)
    done = memspace(*command)
    assert (done.returncode, done.stderr.count("m.yaml:4: warning")) == (0, 1), done.stderr


def test_sizes_in_programs_and_flags_warn_too():
    write("m.yaml", MACHINE % "bandwidth: 100 GB/s")
    write("p.prog", "topology m.yaml\n" + UPLOAD + "expect usage ram0 8 b  # 2 x 4\n")
    done = memspace("run", "p.prog", "--backend", "cpu")
    assert (done.returncode, done.stderr.count("p.prog:5: warning: 'b'")) == (0, 1)
    done = memspace("topo", "route", "m.yaml", "ram0", "ram1", "--bytes", "1gb")
    assert (done.returncode, done.stderr.count("--bytes: warning: 'gb'")) == (0, 1)
    matrix = ROOT / "configs/imports/four-gpus.txt"
    done = memspace("topo", "import", matrix, "--host-link", "25gb/s")
    assert (done.returncode, done.stderr.count("--host-link: warning: 'gb/s'")) == (0, 1)


def module(defined, written):
    text = f"ENTRY e {{\nx = {defined} parameter(0)\nROOT y = ({defined}) tuple(\n{written} x)\n}}"
    return write("m.hlo", text)


@pytest.mark.parametrize(
    ("defined", "written", "attribute"),
    [
        ("f32[4,8]{1,0}", "s32[4,8]{1,0}", "element type"),
        ("f32[4,8]{0,1}", "f32[8,4]", "dimensions"),
        ("f32[<=4]", "f32[4]", "dynamic dimensions"),
        ("f32[4,8]", "f32[4,8]{0,1}", "dimension order (minor_to_major)"),
        ("f32[4,8]{1,0:T(2,2)}", "f32[4,8]{1,0}", "tiles (T)"),
        ("f32[4]{0:S(5)}", "f32[4]{0}", "memory space (S)"),
        ("(f32[4], u8[])", "(f32[4])", "structure"),
        ("(f32[2,2]{0,1}, (u8[2]{0}))", "(f32[2,2], (u8[2]{0:S(1)}))", "memory space (S)"),
    ],
)
def test_an_operand_that_contradicts_its_definition_is_named(defined, written, attribute):
    done = memspace("hlo", module(defined, written))
    assert done.returncode == 0
    assert "m.hlo:4: warning: y (tuple): " in done.stdout and "1 warning" in done.stdout
    done = memspace("hlo", "m.hlo", "--json")
    (warning,) = json.loads(done.stdout)["warnings"]
    assert (warning["line"], warning["attribute"]) == (4, attribute)
    assert "on line 2" in warning["message"] and "m.hlo:4: warning" in done.stderr


@pytest.mark.parametrize(
    ("defined", "written"),
    [
        ("f32[4,8]{0,1:T(2,2)S(5)}", "f32[4,8]"),
        ("f32[4,8]", "f32[4,8]{1,0:S(0)}"),
        ("(f32[2,2]{0,1}, u8[2]{0:S(1)})", "(f32[2,2], u8[2]{0:S(1)})"),
    ],
)
def test_an_operand_that_only_says_less_is_not(defined, written):
    done = memspace("hlo", module(defined, written), "--json")
    assert (done.returncode, json.loads(done.stdout)["warnings"]) == (0, [])
