"""The OpenCL backend, on PoCL with two devices and under Oclgrind."""

import shutil
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, answer, memspace, skip_unless_available, slow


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


def test_without_a_loader_it_gives_the_cure(tmp_path: Path) -> None:
    # The first library of that name on the path is the one that is tried.
    (tmp_path / "libOpenCL.so.1").touch()
    done = memspace("check", "--backend", "opencl", env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert done.returncode == 3
    assert "apt-get install ocl-icd-libopencl1" in done.stderr


@pytest.mark.parametrize("has_platform", [True, False])
def test_listing_the_backends_builds_no_kernel(has_platform: bool, tmp_path: Path) -> None:
    env = {"POCL_CACHE_DIR": str(tmp_path)} | ({} if has_platform else {"OCL_ICD_VENDORS": "."})
    _, listing = answer("backends", "--python", "false", env=env)
    (entry,) = (entry for entry in listing["backends"] if entry["name"] == "opencl")
    assert entry["available"] == has_platform
    assert not list(tmp_path.rglob("program.bc"))


def test_an_unknown_platform_is_refused_with_those_that_exist() -> None:
    done = memspace("check", "--backend", "opencl", env={"MEMSPACE_OPENCL_PLATFORM": "nowhere"})
    assert done.returncode == 3
    assert "Portable Computing Language" in done.stderr


def write_transpositions() -> list[str]:
    """Of each width, in several tiles whose last are ragged. Gives the arguments that run them."""
    Path("tiles.prog").write_text(
        "".join(
            f"h{kind} = host {kind}[2,70,67] data=noise\n"
            f"a{kind} = put h{kind} hbm0 layout={{2,1,0}}\n"
            f"b{kind} = put a{kind} hbm0 layout={{1,0,2}}\n"
            f"read b{kind}\n"
            for kind in ("u8", "u16", "u32", "u64", "c128")
        )
    )
    return ["run", "tiles.prog", "--topology", "one-gpu"]


def test_tiles_of_every_width_arrive() -> None:
    done = memspace(*write_transpositions(), "--backend", "opencl")
    assert done.returncode == 0, done.stdout + done.stderr


@slow
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs oclgrind")
@pytest.mark.parametrize("work", ["campaign", "tiles"])
def test_oclgrind_finds_no_race_and_no_bad_access(
    work: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("MEMSPACE_OPENCL_PLATFORM", "oclgrind")
    # A worker's output is shown only if it fails, and each context would truncate a plain file.
    script = 'oclgrind --data-races --uniform-writes --log "/proc/$$/fd/2" "$@"; exit $?'
    campaign = ["check", "--cases", "100", "--seed", "1", "--max-elements", "64"]
    arguments = campaign if work == "campaign" else write_transpositions()
    done = subprocess.run(
        ["bash", "-c", script, "-", MEMSPACE, *arguments, "--backend", "opencl"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "Oclgrind" in done.stdout
