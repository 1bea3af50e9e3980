"""Adapters that are given as a file, registered by entry point, or put on PYTHONPATH."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, ROOT, answer, memspace
from runtimes import RUNTIMES

ADAPTER = """
from memspace.adapters.numpy import NumPy

class Mine(NumPy):
    def start(self):
        super().start()
        self.remarks = [type(self).__name__]
"""
FLAT = """
import numpy_adapter

class Mine(numpy_adapter.NumpyAdapter):
    def greeting(self):
        return super().greeting() | {"remarks": ["Mine"]}
"""
ALIASING = ADAPTER + "    def put_via_array(self, x, mode, layout): return f'np.asarray({x})'\n"
OTHER = "class Other(Mine): pass\n"
UPLOAD = "h = host f32[2] data=iota\nx = put h ram mode=copy\nread x\n"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMSPACE_PYTHON", str(RUNTIMES["numpy-2.4"].python))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    write("p.prog", UPLOAD)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def register(name, target):
    """As pip would install a package with that entry point."""
    write("site/theirs-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    write("site/theirs-1.dist-info/entry_points.txt", f"[memspace.adapters]\n{name} = {target}\n")


def who_answers(backend):
    status, report = answer("run", "p.prog", "--backend", backend)
    assert status == 0
    return report["remarks"][-1]


@pytest.mark.parametrize(
    "name",
    ["mine.py", "./a folder/my-own.py", "numpy.py", "numpy_adapter.py", "json.py", "host.py"],
)
@pytest.mark.parametrize("text", [ADAPTER, FLAT], ids=["base", "flat"])
def test_a_file_is_an_adapter_whatever_its_name(name, text):
    assert who_answers(write(name, text)) == "Mine"


def test_a_file_imports_from_its_folder_first_and_its_make_decides():
    write("site/helper.py", "raise ImportError('an older one')")
    write("there/helper.py", ADAPTER + OTHER)
    file = write("there/mine.py", "import helper\ndef make(): return helper.Other()\n")
    assert who_answers(file) == "Other"


@pytest.mark.parametrize("target", ["theirs:Mine", "theirs:build", "theirs"])
def test_an_entry_point_names_a_backend(target):
    write("site/theirs.py", ADAPTER + "def build(): return Mine()\n")
    register("their-lib", target)
    assert who_answers("their-lib") == "Mine"


def test_an_entry_point_is_suggested_and_does_not_replace_a_shipped_adapter():
    write("site/theirs.py", ADAPTER)
    register("their-lib", "theirs:Mine\nnumpy = theirs:Mine")
    for typo, meant in (("their-lob", "their-lib"), ("nunpy", "numpy")):
        done = memspace("check", "--backend", typo)
        assert done.returncode == 2
        assert f"no backend is named '{typo}'; did you mean '{meant}'?" in done.stderr
    assert who_answers("numpy") != "Mine"


def test_backends_lists_an_entry_point():
    write("site/theirs.py", ADAPTER)
    for large in ("jax", "torch"):
        write(f"site/{large}.py", "raise ImportError('too slow for this test')")
    register("their-lib", "theirs:Mine")
    last = answer("backends")[1]["backends"][-1]
    assert (last["name"], last["available"]) == ("their-lib", True)


@pytest.mark.parametrize("name", ["mine", "tinygrad"])
def test_a_module_on_the_path_keeps_its_name_though_an_adapter_of_that_name_is_shipped(name):
    write(f"site/{name}_adapter.py", FLAT + "make = Mine\n")
    serve = [os.environ["MEMSPACE_PYTHON"], str(ROOT / "backends/remote/python/serve.py"), name]
    assert who_answers("exec:" + shlex.join(serve)) == who_answers(name) == "Mine"


@pytest.mark.parametrize(
    ("backend", "text", "words"),
    [
        ("./mine.py", None, "there is no adapter file {folder}/mine.py; check the path"),
        ("./mine", ADAPTER, "ends in .py. Write exec:./mine for a program"),
        ("./mine.py", "from memspace import Adapter", "./mine.py defines no adapter"),
        ("./mine.py", ADAPTER + OTHER, "defines Mine and Other; add a function make()"),
    ],
    ids=["missing", "no-suffix", "none", "two"],
)
def test_a_file_that_gives_no_adapter_gets_the_right_advice(backend, text, words, tmp_path):
    if text:
        write(backend, text)
    done = memspace("check", "--backend", backend)
    assert done.returncode in (2, 3)
    assert words.format(folder=tmp_path) in done.stderr
    assert "pip install" not in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("backend", ["./a folder/mine.py", "their-lib"])
def test_the_replay_command_shows_the_failure_again(backend):
    write("a folder/mine.py", ALIASING)
    write("site/theirs.py", ALIASING)
    register("their-lib", "theirs:Mine")
    flags = ["--cases", 50, "--fail-fast", "--shrink-time", "0.2s"]
    failure = answer("check", "--backend", backend, *flags)[1]["failures"][0]
    path = {"PATH": f"{Path(MEMSPACE).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        failure["replay"], shell=True, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"breaks {failure['rule']}" in done.stdout


def test_the_flag_overrides_the_variable():
    done = memspace("check", "--backend", "numpy", "--python", "/no/such/python")
    assert done.returncode == 3 and "/no/such/python" in done.stderr
