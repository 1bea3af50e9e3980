"""The peaks that `hlo` gives, the dumps that it takes, and a TPU's tiles."""

import runpy
import shutil
import subprocess

import pytest

from running import MEMSPACE, ROOT, answer, memspace
from runtimes import RUNTIMES

MODULES = ROOT / "model/tests/data/hlo"
K = 1024  # the bytes of f32[256]

pytestmark = pytest.mark.usefixtures("empty_folder")

CALLEES = """
double { p = f32[256] parameter(0) ROOT d = f32[256] add(p, p) }
flip { p = f32[256] parameter(0) ROOT r = f32[256] reverse(p), dimensions={0} }
wide { p = f32[256] parameter(0) w = f32[4,256] broadcast(p) ROOT r = f32[256] reduce(w) }
never { p = f32[256] parameter(0) ROOT n = pred[] reduce(p) }
patch { p = f32[256] parameter(0) u = f32[1] iota() i = s32[] iota()
  ROOT r = f32[256] dynamic-update-slice(p, u, i) }
"""


def write_module(body, header=""):
    with open("m.hlo", "w") as file:
        file.write(f"HloModule m, is_scheduled=true{header}\n{CALLEES}")
        file.write(f"ENTRY e {{\nx = f32[256] parameter(0)\n{body}\n}}")
    return "m.hlo"


def peaks(body, header=""):
    status, found = answer("hlo", write_module(body, header))
    assert status == 0, found["errors"]
    return {peak["space"]: peak for peak in found["peaks"]}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("f32[256] reverse(a)", 3 * K),
        ("f32[256] negate(a)", 2 * K),
        ("f32[256] copy(a)", 3 * K),
        ("f32[16,16] bitcast(a)", 2 * K),
        ("(f32[256], f32[256]) tuple(a, a)", 2 * K),
        ("f32[256] fusion(a), calls=double", 2 * K),
        ("f32[256] fusion(a), calls=flip", 3 * K),
        ("f32[256] fusion(a), calls=wide", 3 * K),
        ("f32[256] fusion(a), calls=patch", 2 * K),
        ("f32[256] custom-call(a)", 3 * K),
        ("f32[256] custom-call(a), output_to_operand_aliasing={{}: (0, {})}", 2 * K),
        ('f32[256] custom-call(a), custom_call_target="ConcatBitcast"', 2 * K),
        ("f32[256] call(a), to_apply=wide", 7 * K),
        ("f32[256] while(a), condition=never, body=wide", 6 * K),
        ("f32[256] conditional(x, a, a), branch_computations={wide, wide}", 7 * K),
    ],
)
def test_an_instruction_needs_memory_only_for_what_it_cannot_share(second, expected):
    assert peaks(f"a = f32[256] reverse(x)\nb = {second}")[0]["bytes"] == expected


def test_what_is_live_at_the_peak_is_listed_from_the_largest_down():
    peak = peaks("""dead = f32[256] reverse(x)
        small = f32[128] slice(dead)
        large = f32[4,256] broadcast(small), metadata={op_name="jit(f)/grow" stack_frame_id=1}
        y = f32[] reduce(large)""")[0]
    assert (peak["instruction"], peak["bytes"]) == ("large", 5 * K + K // 2)
    assert [(held["instruction"], held["role"], held["op_name"]) for held in peak["live"]] == [
        ("large", "temporary", "jit(f)/grow"),
        ("x", "argument", ""),
        ("small", "temporary", ""),
    ]


def test_only_a_donated_argument_gives_way_to_the_result():
    body = "y = f32[256] negate(x)"
    assert peaks(body)[0]["bytes"] == 2 * K
    donated = peaks(body, ", input_output_alias={ {}: (0, {}, may-alias) }")[0]
    assert (donated["bytes"], donated["allocated"]) == (K, K)


def test_an_output_is_allocated_throughout_and_lends_its_room_to_what_fits():
    body = "t = f32[{}] broadcast(x)\ns = u8[] reduce(t)\ny = f32[512] broadcast(s)"
    assert peaks(body.format(512))[0]["allocated"] == 3 * K + 1
    too_large = peaks(body.format(1024))[0]
    assert (too_large["bytes"], too_large["allocated"]) == (5 * K + 1, 7 * K + 1)


@pytest.mark.parametrize(("order", "expected"), [((0, 1), 5 * K), ((1, 0), 6 * K)])
def test_the_source_of_an_asynchronous_copy_is_live_until_it_is_done(order, expected):
    lines = ["done = f32[256]{0:S(5)} copy-done(start)", "work = f32[4,256] broadcast(x)"]
    found = peaks(f"""a = f32[256] reverse(x)
        start = (f32[256]{{0:S(5)}}, f32[256], u32[]{{:S(2)}}) copy-start(a)
        {lines[order[0]]} {lines[order[1]]}
        y = (f32[256]{{0:S(5)}}) tuple(done)""")
    assert {space: peak["bytes"] for space, peak in found.items()} == {0: expected, 2: 4, 5: K}


def test_a_peak_that_a_machine_cannot_hold_fails():
    module = write_module("y = u8[100000000000] broadcast(x)")
    status, found = answer("hlo", module, "--topology", "gh200")
    assert (status, [full["space"] for full in found["out_of_memory"]]) == (1, ["hbm0"])
    assert "out of memory: hbm0" in memspace("hlo", module, "--topology", "gh200").stdout


def test_a_peak_that_cannot_be_told_is_null_with_the_reason(tmp_path):
    calls = "".join(
        f"f{i + 1} {{ a = u8[] call(), to_apply=f{i} b = u8[] call(), to_apply=f{i} }}\n"
        for i in range(60)
    )
    doubling = tmp_path / "doubling.hlo"
    doubling.write_text(f"HloModule m, is_scheduled=true\nf0 {{ a = u8[] iota() }}\n{calls}")
    for module, reason in [
        (MODULES / "padded_copy.hlo", "not scheduled"),
        (write_module("y = f32[?] custom-call(x) z = f32[?] copy(y)"), "no bound"),
        (doubling, "too large"),
    ]:
        status, found = answer("hlo", module)
        assert (status, found["peaks"]) == (0, None)
        assert reason in found["notes"][0]


def test_an_alias_of_no_parameter_is_refused():
    done = memspace("hlo", write_module("", ", input_output_alias={ {}: (3, {}) }"))
    assert (done.returncode, "m.hlo:1: there is no input 3" in done.stderr) == (2, True)


@pytest.mark.parametrize("runtime", [RUNTIMES[n].case() for n in ("jax-0.10.2", "jax-0.12.2")])
def test_memory_agrees_with_the_analysis_of_xla(runtime, tmp_path):
    scripts = ROOT / "tools/modelling"
    subprocess.run([runtime.python, scripts / "xla_programs.py", tmp_path], check=True)
    rows = runpy.run_path(str(scripts / "xla_peaks.py"))["compare"](MEMSPACE, tmp_path)
    assert len(rows) == 24
    assert all(row.peak <= row.allocated for row in rows)
    # docs/hlo-costs.md explains each of these.
    assert {row.name for row in rows if abs(row.allocated / row.xla - 1) > 0.1} <= {"sort"}
    far = {row.name for row in rows if abs(row.peak / row.xla - 1) > 0.1}
    assert far <= {"sort", "dropout", "exchange", "fft", "mlp_gradient"}


def test_a_scheduled_tpu_module_may_slice_out_of_fast_memory(tmp_path):
    module = MODULES / "tpu_slice_from_fast.hlo"
    assert memspace("hlo", module).returncode == 0
    (tmp_path / "m.hlo").write_text(module.read_text().replace(", is_scheduled=true", ""))
    assert memspace("hlo", "m.hlo").returncode == 1


def test_a_module_from_before_layout_assignment_is_called_that(tmp_path):
    module = MODULES / "before_layouts.hlo"
    done = memspace("hlo", module)
    assert done.returncode == 2
    assert "before_layouts.hlo:11: the module seems to be from before layout" in done.stderr
    (tmp_path / "plain.hlo").write_text(module.read_text().replace("{0,1}", "{1,0}"))
    status, found = answer("hlo", "plain.hlo")
    assert (status, found["before_layouts"], found["peaks"]) == (0, True, None)
    scheduled = module.read_text().replace("before_layouts,", "m, is_scheduled=true,")
    (tmp_path / "wrong.hlo").write_text(scheduled)
    assert memspace("hlo", "wrong.hlo").returncode == 1


def test_a_tpu_module_whose_entry_alone_has_tiles_is_from_before_layout_assignment(tmp_path):
    (tmp_path / "m.hlo").write_text("""
        HloModule m, entry_computation_layout={(f32[64,32]{0,1:T(8,128)})->f32[64,32]}
        ENTRY e { x = f32[64,32]{1,0} parameter(0) y = f32[64,32]{1,0} negate(x) }""")
    assert "before layout assignment" in memspace("hlo", "m.hlo").stderr


def test_a_folder_gives_the_final_text_of_each_module(tmp_path):
    (tmp_path / "dump").mkdir()
    assert "no *after_optimizations.txt" in memspace("hlo", "dump").stderr
    for name in ("module_0001.f", "module_0002.g"):
        shutil.copy(MODULES / "before_layouts.hlo", f"dump/{name}.before_optimizations.txt")
    done = memspace("hlo", "dump")
    assert (done.returncode, "only modules from before layout" in done.stderr) == (2, True)

    shutil.copy(
        MODULES / "loop_offload.hlo", "dump/module_0001.f.sm_9.0_gpu_after_optimizations.txt"
    )
    (tmp_path / "dump/module_0001.f.after_optimizations-buffer-assignment.txt").write_text("no")
    status, found = answer("hlo", "dump")
    assert (status, [module["module"] for module in found["modules"]]) == (0, ["loop_offload"])
    assert found["skipped"] == ["dump/module_0002.g.before_optimizations.txt"]
    assert "128 MiB in S(5)" in memspace("hlo", "dump/").stdout

    shutil.copy(MODULES / "slice_to_host.hlo", "dump/module_0003.h.after_optimizations.txt")
    assert memspace("hlo", "dump").returncode == 1
    (tmp_path / "dump/module_0000.cut.after_optimizations.txt").write_text("HloModule cut\n")
    status, found = answer("hlo", "dump")
    assert (status, ["failure" in module for module in found["modules"]]) == (
        2,
        [True, False, False],
    )


@pytest.mark.parametrize(
    "printed",
    [
        "f32[]{:T(128)}",
        "bf16[]{:T(256)}",
        "f32[5]{0:T(128)}",
        "s32[2048]{0:T(1024)}",
        "bf16[4096]{0:T(1024)(128)(2,1)}",
        "pred[1]{0:T(512)(128)(4,1)}",
        "u32[3,1]{0,1:T(1,128)}",
        "u32[4,2]{0,1:T(2,128)}",
        "s32[8388608,8,4]{0,2,1:T(4,128)}",
        "f32[64,32]{0,1:T(8,128)}",
        "bf16[8,2048,128]{2,1,0:T(8,128)(2,1)}",
        "s8[1,2,2]{2,1,0:T(4,128)(4,1)}",
        "pred[16,64]{1,0:T(8,128)(4,1)}",
        "s4[256,256]{1,0:T(8,128)(8,1)E(4)}",
    ],
)
def test_default_tiles_are_those_that_the_tpu_compiler_printed(printed):
    _, found = answer("layout", "show", printed.split(":")[0] + "}", "--tpu")
    assert found["shape"] == printed


def test_default_tiles_explain_an_out_of_memory_report():
    """github.com/tensorflow/tensorflow/issues/30803 has 8.00G for 128.00M of values."""
    assert answer("layout", "show", "f32[256,512,128,2]{3,2,1,0}", "--tpu")[1]["bytes"] == 8 << 30
    assert answer("layout", "show", "f32[3,5]{1,0:T(2,2)}", "--tpu")[1]["bytes"] == 96
    done = memspace("layout", "show", "f64[8,128]", "--tpu")
    assert (done.returncode, "64 bits" in done.stderr) == (2, True)
