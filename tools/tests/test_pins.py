"""--capabilities, on backends other than plugins."""

import json
import shlex

import pytest

from running import MEMSPACE, answer, memspace

FEW = ["--cases", 70, "--max-elements", 16, "--jobs", 1]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pin(tmp_path):
    """Writes a file of what cpu declares, but for the tables given."""

    def write(name, **tables):
        declared = json.loads(memspace("capabilities", "--backend", "cpu").stdout)
        for table, words in tables.items():
            declared[table] = declared.get(table, {}) | words
        (tmp_path / name).write_text(json.dumps(declared))
        return ["--capabilities", name]

    return write


def served(*flags):
    return ["--backend", "exec:" + shlex.join([MEMSPACE, "serve", "--backend", "cpu", *flags])]


@pytest.mark.parametrize(
    "command", [["check", "--backend", "cpu"], ["check", *served()], ["diff", "model", "cpu"]]
)
def test_a_backend_passes_under_its_own_pin_on_any_topology(pin, command):
    status, report = answer(*command, *pin("all.json"), *FEW)
    assert status == 0
    assert "capabilities pinned by all.json" in report["remarks"]


def test_a_pin_decides_what_is_tried(pin):
    flags = ["check", "--backend", "cpu", "--fault", "negative-stride-import-aborts", *FEW[2:]]
    narrow = pin("narrow.json", undefined={"*": ["negative-strides"]})
    assert memspace(*flags, "--cases", 2000, "--fail-fast", *pin("all.json")).returncode == 1
    assert memspace(*flags, "--cases", 2000, *narrow).returncode == 0


@pytest.mark.parametrize("table", ["undeclared", "undefined"])
def test_a_loss_fails_though_no_program_meets_it(pin, tmp_path, table):
    (tmp_path / "p.prog").write_text("h = host f32[2] data=iota\nx = put h ram\nread x\n")
    weaker = served(*pin("weaker.json", **{table: {"slice": ["clamp"]}}))
    assert memspace("run", "p.prog", *weaker).returncode == 0
    for command in (["run", "p.prog"], ["check", *FEW], ["capabilities"]):
        done = memspace(*command, *weaker, *pin("all.json"))
        assert done.returncode == 1
        assert "lost what all.json pins: `slice clamp`" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [("{", "not JSON"), ('{"types": ["f33"]}', "f32"), ('{"declard": {}}', "declared")],
)
@pytest.mark.parametrize("command", ["check", "serve", "capabilities"])
def test_a_wrong_file_is_bad_input(tmp_path, command, text, words):
    (tmp_path / "wrong.json").write_text(text)
    done = memspace(command, "--backend", "cpu", "--capabilities", "wrong.json")
    assert done.returncode == 2
    assert "wrong.json: " in done.stderr and words in done.stderr
