"""The OpenCL backend, on PoCL with two devices and under Oclgrind."""

import shutil
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, memspace, skip_unless_available, slow


@pytest.fixture(autouse=True)
def two_devices(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    # PoCL 4 renamed the driver, and each release ignores the name that it does not know.
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread cpu cpu")
    monkeypatch.setenv("MEMSPACE_OPENCL_PLATFORM", "portable")
    skip_unless_available("opencl")


def test_a_campaign_passes_and_exercises_every_order_rule() -> None:
    done = memspace("check", "--backend", "opencl", "--cases", 600, "--seed", 1)
    assert done.returncode == 0, done.stdout + done.stderr
    words = done.stdout.split()
    for rule in ("queue", "event", "implicit", "host"):
        assert int(words[words.index(f"order.{rule}") + 1]) > 0


@pytest.mark.parametrize(("devices", "emulated"), [("pthread pthread", False), ("pthread", True)])
def test_a_shared_device_is_reported_as_emulation(devices: str, emulated: bool) -> None:
    flags = ["--backend", "opencl", "--topology", "two-gpus-one-pool", "--cases", 30, "--seed", 1]
    done = memspace("check", *flags, env={"POCL_DEVICES": devices})
    assert done.returncode == 0, done.stdout + done.stderr
    assert ("is shared by" in done.stdout) == ("copy.anywhere*" in done.stdout) == emulated


def test_it_agrees_with_the_simulated_cuda_runtime() -> None:
    skip_unless_available("cuda-sim")
    done = memspace("diff", "opencl", "cuda-sim", "--cases", 200, "--seed", 1)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_gate_opens_when_the_host_waits_for_it() -> None:
    # Left to their own time, these would take over an hour.
    rounds = "busy q 1s until=sync\nfill x 7 queue=q\nsync q\n" * 4000
    Path("gates.prog").write_text(f"x = alloc u8[4] hbm0\nq = queue gpu0\n{rounds}read x\n")
    flags = ["--backend", "opencl", "--topology", "one-gpu"]
    subprocess.run([MEMSPACE, "run", "gates.prog", *flags], check=True, timeout=300)


def test_without_a_platform_it_gives_the_cure(tmp_path: Path) -> None:
    done = memspace("check", "--backend", "opencl", env={"OCL_ICD_VENDORS": str(tmp_path)})
    assert done.returncode == 3
    assert "apt-get install pocl-opencl-icd" in done.stderr


def test_an_unknown_platform_is_refused_with_those_that_exist() -> None:
    done = memspace("check", "--backend", "opencl", env={"MEMSPACE_OPENCL_PLATFORM": "nowhere"})
    assert done.returncode == 3
    assert "Portable Computing Language" in done.stderr


@slow
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs oclgrind")
def test_oclgrind_finds_no_race_and_no_bad_access(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MEMSPACE_OPENCL_PLATFORM", "oclgrind")
    # A worker's output is shown only if it fails, and each context would truncate a plain file.
    script = 'oclgrind --data-races --uniform-writes --log "/proc/$$/fd/2" "$@"; exit $?'
    flags = ["--backend", "opencl", "--cases", "100", "--seed", "1", "--max-elements", "64"]
    done = subprocess.run(
        ["bash", "-c", script, "-", MEMSPACE, "check", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "Oclgrind" in done.stdout
