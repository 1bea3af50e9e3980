"""Builds with an old CUDA Toolkit and with none, and the folder that tools/gpu-check builds."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from running import MEMSPACE, ROOT, skip_unless_available, slow

GLIBC = {"libc", "libm", "libdl", "libpthread", "librt"}
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def run(*command, cwd=ROOT, env=None):
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_build_without_the_toolkit_configures_and_says_how_to_get_it(tmp_path):
    absent = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"
    done = run("cmake", "-G", "Ninja", "-B", tmp_path, "-DMEMSPACE_TESTS=OFF", absent)
    assert done.returncode == 0, done.stderr
    assert "Run tools/setup/cuda" in done.stdout


@slow
def test_the_driver_the_simulator_and_the_kernels_compile_with_toolkit_12(tmp_path):
    installed = run("tools/setup/cuda", "--oldest")
    if installed.returncode != 0:
        pytest.skip(installed.stderr)
    toolkit = installed.stdout.strip()
    if run("tools/setup/cuda", env={"CUDAToolkit_ROOT": toolkit}).stdout.strip() != toolkit:
        pytest.skip("nvcc 12.0 refuses this machine's GCC")
    # The last option keeps the libraries that need no toolkit out of the build.
    options = ["MEMSPACE_TESTS=OFF", "MEMSPACE_UNITY=ON", "MEMSPACE_WERROR=ON"]
    options += [f"CUDAToolkit_ROOT={toolkit}", "CMAKE_OPTIMIZE_DEPENDENCIES=ON"]
    done = run("cmake", "-G", "Ninja", "-B", tmp_path, *(f"-D{option}" for option in options))
    assert done.returncode == 0, done.stderr
    done = run("cmake", "--build", tmp_path, "--target", "memspace_cuda")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{toolkit}/targets" in (tmp_path / "compile_commands.json").read_text()
    assert (tmp_path / "backends/cuda/kernels.o").exists()


def test_check_gives_cudas_own_reason_for_falling_back():
    skip_unless_available("cuda-sim")
    done = run(MEMSPACE, "check", "--cases", "1", env=NO_GPU)
    assert re.search(r"chose cuda-sim, .*CUDA error \d+: \w", done.stdout + done.stderr)


def test_gpu_check_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "mine").touch()
    assert run("tools/gpu-check", tmp_path).returncode == 2
    assert (tmp_path / "mine").exists()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Built in one place, and then moved."""
    skip_unless_available("cuda-sim")
    built = tmp_path_factory.mktemp("built") / "gpu-check"
    done = run("tools/gpu-check", "--build-only", "--build", Path(MEMSPACE).parent, built)
    assert done.returncode == 0, done.stdout + done.stderr
    return Path(shutil.move(built, tmp_path_factory.mktemp("with a space")))


def rehearse(folder, tmp_path, sanitizer):
    """The exit status and the table, with that shell text in place of compute-sanitizer."""
    stand_in = tmp_path / "compute-sanitizer"
    stand_in.write_text(f"#!/bin/sh\n{sanitizer}\n")
    stand_in.chmod(0o755)
    env = NO_GPU | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": "false"}
    done = run(folder / "run", "--rehearse", cwd=tmp_path, env=env)
    title, *rows, _ = (tmp_path / "gpu-check-results/summary.txt").read_text().splitlines()
    assert "not a GPU" in title
    return done.returncode, {row[:30].strip(): row[31:].split()[0] for row in rows}


@slow
def test_the_folder_is_small_and_needs_only_glibc(folder):
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 40e6
    for program in (folder / "bin").iterdir():
        for line in run("ldd", program).stdout.splitlines():
            if "=>" in line and str(folder) not in line:
                assert line.split(".so")[0].strip() in GLIBC


@slow
def test_the_folder_says_when_there_is_no_gpu(folder, tmp_path):
    done = run(folder / "run", cwd=tmp_path, env=NO_GPU)
    assert done.returncode == 3
    assert done.stderr.startswith("no GPU: ")
    assert not list(tmp_path.iterdir())


@slow
def test_a_rehearsal_passes_and_names_what_it_skipped(folder, tmp_path):
    status, table = rehearse(folder, tmp_path, 'shift 8; exec "$@"')
    assert (status, "FAILED" in table.values()) == (0, False)
    assert table["opencl, ordering faults"] == table["opencl"]
    assert table["cuda-sim, random"] == table["copies"] == table["racecheck, cuda-sim"] == "passed"
    assert table["cuda-sim, planted faults"] == table["cuda-sim, ordering faults"] == "passed"
    assert (table["contract probes"], table["jax"]) == ("passed", "skipped")
    with tarfile.open(tmp_path / "gpu-check-results.tar.gz") as archive:
        assert {"gpu-check/summary.txt", "gpu-check/copies.log"} <= set(archive.getnames())


@slow
def test_a_step_that_fails_fails_the_run(folder, tmp_path):
    status, table = rehearse(folder, tmp_path, "exit 1")
    assert (status, table["memcheck, copies"]) == (1, "FAILED")
