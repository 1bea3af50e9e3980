"""Packages, the tutorial and FetchContent, each used from outside the source tree."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, ROOT, slow
from test_docs import blocks, mirror_of_root

BUILD = Path(MEMSPACE).parent
QUICK = ["--cases", "200", "--jobs", "1"]
FETCHING = """
include(FetchContent)
FetchContent_Declare(memspace GIT_REPOSITORY {url} GIT_TAG main)
FetchContent_MakeAvailable(memspace)
"""

pytestmark = pytest.mark.skipif(
    not (BUILD / "CPackConfig.cmake").exists(), reason="$MEMSPACE is not in a build folder"
)


def run(*command, cwd, status=0, env=None):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def unpacked(generator, folder):
    """The prefix of a package that has been made and unpacked in the folder."""
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", ".", cwd=folder)
    if generator == "DEB":
        run("dpkg-deb", "--extract", *folder.glob("*.deb"), "root", cwd=folder)
        return folder / "root/usr"
    run("tar", "xf", *folder.glob("*.tar.gz"), cwd=folder)
    return next(folder.glob("memspace-*/bin")).parent


@pytest.mark.parametrize("generator", ["DEB", "TGZ"])
def test_a_package_runs_on_its_own_files_wherever_it_is_unpacked(generator, tmp_path):
    if generator == "DEB" and not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-dev is not installed")
    prefix = unpacked(generator, tmp_path)
    (tmp_path / "link").symlink_to(prefix / "bin/memspace")
    data = prefix / "share/memspace"
    # The source tree is still on this machine, so the copies must differ from it to prove anything.
    shutil.copy(data / "configs/one-gpu.yaml", data / "configs/packaged.yaml")
    (data / "python/serve.py").write_text("raise SystemExit('the packaged adapter')")

    assert "PASSED" in run("./link", "check", "--topology", "packaged", *QUICK, cwd=tmp_path)
    assert "mode=copy" in run("./link", "rules", "copy.fresh", cwd=tmp_path)
    assert "the packaged adapter" in run(
        "./link", "check", "--backend", "numpy", cwd=tmp_path, status=3
    )
    adapters = {file.name for file in ROOT.glob("backends/remote/python/*.py")}
    assert {file.name for file in data.glob("python/*.py")} == adapters


def test_the_tutorial_finds_the_bug_and_then_passes(tmp_path):
    steps = [
        step
        for block in blocks("docs/tutorial.md", "console")
        for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
        if not step[0].startswith("tools/")  # They have made the build under test.
    ]
    script = "".join(f'{command}\necho "@status $?"\n' for command, _ in steps)
    (tmp_path / "clone").mkdir()
    env = {"HOME": str(tmp_path), "RC_PARAMS": "seed=1"}
    output = run("bash", "-c", script, cwd=mirror_of_root(tmp_path / "clone"), env=env)
    results = re.findall(r"(.*?)@status (\d+)\n", output, re.DOTALL)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        verdicts = re.findall(r"^(?:FAIL |100% tests).*", shown, re.MULTILINE)
        assert (status != "0") == ("FAIL " in shown), f"{command}\n{printed}"
        assert all(verdict in printed for verdict in verdicts), f"{command}\n{printed}"
    assert "100% tests passed" in output and "<- to blame" in output
    assert re.search(r"Falsifiable.*= put h1 \w+ mode=copy\n.*copy\.fresh put", output, re.DOTALL)
    assert (
        blocks("docs/tutorial.md", "cpp")[1] in (ROOT / "docs/example/backend_test.cpp").read_text()
    )


def repository(origin):
    """Of the files as they stand, committed or not."""
    names = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, origin / name, follow_symlinks=False)
    run("git", "init", "--initial-branch=main", cwd=origin)
    run("git", "add", ".", cwd=origin)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All", cwd=origin)
    return origin


@slow
def test_a_project_fetches_it_from_a_git_url(tmp_path):
    origin, project = repository(tmp_path / "origin"), tmp_path / "project"
    shutil.copytree(ROOT / "docs/example", project)
    lists = project / "CMakeLists.txt"
    fetching = FETCHING.format(url=origin.as_uri())
    lists.write_text(re.sub(r"find_package\(memspace.*\)", fetching, lists.read_text()))
    run("cmake", "-B", "build", "-G", "Ninja", cwd=project)
    run("cmake", "--build", "build", "--target", "toy_tests", "memspace", cwd=project)

    tests = run("build/toy_tests", cwd=project, status=1)
    assert "ToyBackend breaks copy.fresh" in tests and "OK ] HeapDriver" in tests
    program = "build/_deps/memspace-build/memspace"
    assert "PASSED" in run(program, "check", "--topology", "one-gpu", *QUICK, cwd=project)
