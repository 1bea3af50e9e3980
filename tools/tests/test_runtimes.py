"""What campaigns find in real runtimes."""

import os

import pytest

from running import answer, memspace, slow
from runtimes import RUNTIMES

pytestmark = pytest.mark.usefixtures("empty_folder")


def causes(failures):
    return {failure["cause"]: failure for failure in failures}


@pytest.mark.parametrize("runtime", [runtime.case() for runtime in RUNTIMES.values()])
def test_a_campaign_finds_only_what_is_known(runtime):
    cases = 300 if runtime.backend in ("jax", "tinygrad") else 1500
    flags = [*runtime.campaign_flags, "--known", runtime.known]
    status, report = answer("check", *flags, "--cases", cases)
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["copy.values"]["exercised"] > cases / 4
    if runtime.backend == "dpctl":
        for rule in ("copy.context", "order.queue", "order.event", "order.host"):
            assert report["rules"][rule]["exercised"] > 0


def test_a_library_on_the_cpu_gets_every_core_unless_told_otherwise(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >> starts\nexec {RUNTIMES["numpy-2.4"].python} "$@"\n')
    python.chmod(0o755)

    def starts(*flags):
        memspace("check", "--backend", "numpy", "--python", python, "--cases", 4, *flags)
        count = len((tmp_path / "starts").read_text())
        (tmp_path / "starts").unlink()
        return count

    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    jobs = min(len(os.sched_getaffinity(0)), max(memory >> 31, 1))
    assert starts() - starts("--jobs", 1) == jobs - 1


@slow
def test_the_cpu_plugin_runs_ten_thousand_cases_on_two_devices():
    plugin = RUNTIMES["xla-cpu-pjrt-0.0.1"]
    status, report = answer("check", *plugin.flags, "--known", plugin.known, "--cases", 10_000)
    assert (status, report["cases"]) == (0, 10_000)
    assert "cpu1_device" in memspace("capabilities", *plugin.flags).stdout


@slow
@pytest.mark.parametrize("name", ["jax-0.5.2", "jax-0.6.2", "jax-0.10.2"])
def test_only_the_oldest_jax_aliases_a_forced_copy_of_a_buffer(name):
    status, report = answer("check", *RUNTIMES[name].flags, "--cases", 150)
    found = causes(report["failures"])
    assert status == 1
    assert found["copy.fresh put mode=copy from=host cross-space"]["ops"] == 2
    aliased = found.get("copy.fresh put mode=copy from=buffer same-space")
    assert aliased["ops"] <= 4 if name == "jax-0.5.2" else aliased is None


@slow
@pytest.mark.parametrize("name", ["torch-2.13", "torch-2.14"])
def test_a_campaign_finds_the_bugs_of_pytorch_with_no_hint(name):
    _, report = answer("check", *RUNTIMES[name].flags, "--cases", 10_000)
    found = causes(report["failures"])
    assert "copy.overlap copy from=buffer same-space" in found
    aborts = any(cause.startswith("error.survives import") for cause in found)
    assert aborts == (name == "torch-2.13")


def test_jax_computes_on_the_device_named_when_the_array_is_committed_to_none(tmp_path):
    program = tmp_path / "a.prog"
    program.write_text("h = host u8[0]\nx = put h cpu1_device mode=alias\ny = compute x cpu1\n")
    status, report = answer("run", program, *RUNTIMES["jax-0.10.2"].flags)
    assert (status, report["rules"]["space.placed"]["exercised"]) == (0, 2)


@pytest.mark.parametrize("runtime", [r.case() for r in RUNTIMES.values() if r.backend == "jax"])
def test_jax_clamps_a_start_beyond_either_end(runtime, tmp_path):
    starts = [-1, -5, -6, 4, 2**32, 2**63 - 1, 1 - 2**63]
    lines = ["h = host s32[5] data=iota", "x = put h cpu0 mode=may-alias"]
    lines += ["g = host s32[2] data=noise:1", "p = put g cpu0 mode=may-alias"]
    for i, start in enumerate(starts):
        lines += [f"s{i} = slice x start={start} size=2", f"read s{i}"]
        lines += [f"u{i} = update x p start={start}", f"read u{i}"]
        lines += [f"w{i} = update u{i} s{i} start={start} mode=donate", f"read w{i}"]
    (tmp_path / "a.prog").write_text("\n".join(lines) + "\n")
    status, report = answer("run", tmp_path / "a.prog", *runtime.flags)
    assert (status, report["rules"]["layout.clamp"]["exercised"]) == (0, 3 * len(starts))


@slow
def test_a_donation_may_change_the_layout_in_place(tmp_path):
    program = tmp_path / "a.prog"
    program.write_text(
        "x = alloc u8[2,2] cpu0\ny = put x cpu0_unpinned_host mode=donate layout={0,1}\n"
    )
    status, report = answer("run", program, *RUNTIMES["jax-0.6.2"].flags)
    assert (status, report["rules"]["alias.donate"]["exercised"]) == (0, 1)


def test_diff_says_who_broke_a_rule_and_who_chose_differently():
    python = RUNTIMES["jax-0.10.2"].python
    status, report = answer("diff", "numpy", "jax", "--python", python, "--cases", 150)
    assert (status, {failure["backend"] for failure in report["failures"]}) == (1, {"jax"})
    assert report["differences"]


def test_diff_pairs_an_adapter_with_one_of_our_backends():
    python = RUNTIMES["numpy-2.4"].python
    status, report = answer("diff", "numpy", "cpu", "--python", python, "--cases", 300)
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["copy.values"]["exercised"] > 100


def test_an_adapter_that_dies_is_replaced_without_importing_its_library_again(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, numpy\n"
        "if sys.orig_argv[1].endswith('serve.py'): print('imported', file=open('imports', 'a'))\n"
        "numpy.from_dlpack = lambda *arguments, **options: os.abort()\n"
    )
    flags = [*RUNTIMES["numpy-2.4"].flags, "--cases", 100, "--jobs", 1]
    status, report = answer("check", *flags, env={"PYTHONPATH": str(tmp_path)})
    assert (status, report["cases"]) == (1, 100)
    assert all(c.startswith("error.survives import") for c in causes(report["failures"]))
    assert "killed by signal 6" in report["failures"][0]["message"]
    assert (tmp_path / "imports").read_text() == "imported\n"


@pytest.mark.parametrize("runtime", [RUNTIMES["mlx-0.32"].case()])
def test_mlx_is_not_handed_through_dlpack_what_dlpack_cannot_describe(runtime, tmp_path):
    program = "h = host s32[2] byte_strides=5 data=1,2\nx = put h ram via=from_dlpack\n"
    program += "g = host s32[2] data=1,2\ny = put g ram\nread y\n"
    (tmp_path / "a.prog").write_text(program)
    status, report = answer("run", tmp_path / "a.prog", *runtime.flags)
    assert (status, report["failures"]) == (0, [])


@pytest.mark.parametrize("runtime", [RUNTIMES["torch-2.16"].case()])
def test_what_pytorch_compiled_for_one_program_is_not_used_for_the_next(runtime, tmp_path):
    # The two functions have one text, and only the first meets a bug.
    for name, offset, mode in (("a", "byte_offset=yes", "may-alias"), ("b", "", "copy")):
        (tmp_path / f"{name}.prog").write_text(
            "w = alloc f64[11,2] ram\nx = view w start=1,0 size=10,2\n"
            f"d = export x {offset}\ny = import d mode={mode}\nv = view y size=10,2\n"
            "compiled via=aot_eager\na = compute v cpu\ncopy a v via=out\nb = compute y cpu\n"
            "end via=aot_eager\n"
        )
    # Only the copy has a storage of that size.
    second = tmp_path / "second.yaml"
    second.write_text("version: 1\nknown: [{cause: compile.same, message: size 160, reason: b}]\n")
    flags = ["--out", tmp_path, "--known", second, "--cases", 1, "--jobs", 1]
    _, report = answer("check", *runtime.flags, *flags)
    assert (report["replayed"], report["known_failures"]) == (2, [])
