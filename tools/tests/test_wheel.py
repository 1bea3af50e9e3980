"""The wheel, and pip on a git URL, each in a bare virtual environment outside the source tree."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from running import ROOT, slow
from test_docs import blocks
from test_install import BUILD, QUICK, repository, run
from test_loading import ADAPTER, FLAT

TYPED_USE = """
import memspace
from memspace import Adapter
report = memspace.check("numpy", cases=50)
assert report and report.rules["copy.values"].exercised > 0
"""


def same_flags_as_the_build():
    """So that ccache has all that is compiled."""
    cache = BUILD / "CMakeCache.txt"
    strict = cache.exists() and "MEMSPACE_WERROR:BOOL=ON" in cache.read_text()
    return f"-DMEMSPACE_WERROR={'ON' if strict else 'OFF'}"


@pytest.fixture
def venv(tmp_path, monkeypatch):
    for name in ("PYTHONPATH", "MEMSPACE_PYTHON", "MEMSPACE_PROGRAM", "MEMSPACE_DATA"):
        monkeypatch.delenv(name, raising=False)
    # Debian's interpreter may have no venv module.
    run(shutil.which("python3") or sys.executable, "-m", "venv", "a venv", cwd=tmp_path)
    return tmp_path / "a venv"


def use(venv, folder):
    """The environment is not activated, so `python3` is not its interpreter."""
    memspace, python = venv / "bin/memspace", venv / "bin/python"
    for backend in ([], ["--backend", "cuda-sim"], ["--backend", "numpy"]):
        assert "PASSED" in run(memspace, "check", *backend, *QUICK, cwd=folder)
    assert "built without" not in run(memspace, "backends", cwd=folder)
    assert str(venv) in run(memspace, "rules", "copy.fresh", cwd=folder)
    assert str(python) in run(memspace, "check", "--backend", "jax", cwd=folder, status=3)
    run(python, "-c", TYPED_USE, cwd=folder)

    (folder / "mine.py").write_text(ADAPTER)
    (folder / "flat.py").write_text(FLAT)
    (serve,) = venv.glob("lib/*/site-packages/memspace/share/memspace/python/serve.py")
    for backend in ("./mine.py", "./flat.py", f"exec:'{python}' '{serve}' numpy"):
        assert "PASSED" in run(memspace, "check", "--backend", backend, *QUICK, cwd=folder)


@slow
def test_the_wheel_holds_all_that_it_needs_and_the_readme_shows_it(venv, tmp_path):
    run(ROOT / "tools/wheel", "--out", "dist", same_flags_as_the_build(), cwd=tmp_path)
    (wheel,) = tmp_path.glob("dist/memspace-*-py3-none-manylinux_*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert all(name.startswith("memspace") for name in names) and "memspace/py.typed" in names
    notices = " ".join(name for name in names if "/licenses/third-party/" in name)
    for library in ("boost", "cli11", "cuda", "dlpack", "fmt", "highway", "hwloc", "nlohmann"):
        assert library in notices
    for library in ("pjrt", "pugixml", "rapidcheck", "yaml-cpp", "Apache-2.0"):
        assert library in notices

    commands = re.findall(r"^\$ (?!tools/)(.*)", blocks("README.md", "console")[0], re.MULTILINE)
    script = "\n".join([f". '{venv}/bin/activate'", *commands])
    # A count of cases in place of a time gives every machine the same verdict.
    script = script.replace("-time 10s", "-cases 100")
    shown = run("bash", "-e", "-c", script, cwd=tmp_path)
    assert "PASSED" in shown and re.search(r"\d+ passed, \d+ skipped", shown)
    use(venv, tmp_path)

    (program,) = venv.glob("lib/*/site-packages/memspace/bin/memspace")
    loaded = re.findall(r"(\S+) => (.*) \(", run("ldd", program, cwd=tmp_path))
    foreign = {name.split(".")[0] for name, path in loaded if not path.startswith(str(venv))}
    assert foreign <= {"libc", "libm", "libgcc_s", "libstdc++"}

    run(venv / "bin/pip", "install", "pytest-xdist", cwd=tmp_path)
    counted = ["--memspace", f"exec:echo >> starts; exec '{program}' serve", "--memspace-cases=100"]
    starts = []
    for workers in ("0", "2"):
        run(venv / "bin/pytest", *counted, "-n", workers, cwd=tmp_path)
        starts.append(len((tmp_path / "starts").read_text()))
    assert starts[1] == 2 * starts[0]


@slow
def test_pip_installs_it_from_a_git_url(venv, tmp_path):
    url = "git+" + repository(tmp_path / "origin").as_uri()
    env = {"CMAKE_ARGS": same_flags_as_the_build()}
    run(venv / "bin/pip", "install", url, cwd=tmp_path, env=env)
    shutil.rmtree(tmp_path / "origin")
    use(venv, tmp_path)


def test_a_build_by_pip_names_every_package_that_is_missing(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DSKBUILD=2", *nowhere]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    wanted = set()
    for file in ROOT.glob("tools/packages/*.txt"):
        to_build = re.split(r"^# (?:test|lint|full)$", file.read_text(), flags=re.MULTILINE)[0]
        wanted.update(re.findall(r"^\S+-dev$", to_build, re.MULTILINE))
    assert set(re.search("apt-get install (.*)", done.stderr)[1].split()) == wanted
