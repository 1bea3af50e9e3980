"""Shardings on the command line: their notation, their errors, their cost, and JAX's."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxied import write
from running import ROOT, answer, memspace, slow
from runtimes import RUNTIMES

pytestmark = pytest.mark.usefixtures("empty_folder")

JAX = RUNTIMES["jax-0.10.2"]


def shown(shape, sharding, *flags):
    status, said = answer("layout", "show", shape, "--sharding", sharding, *flags)
    assert status == 0
    return said


@pytest.mark.parametrize("count", [300, pytest.param(4000, marks=slow)])
def test_each_device_holds_what_jaxlib_says(count):
    script = ROOT / "tools/tests/jax_windows.py"
    lines = subprocess.check_output([JAX.python, script, str(count)], text=True).splitlines()

    def check(line):
        dims, sharding, devices, expected, uneven = json.loads(line)
        said = shown(f"f32{dims}", sharding, "--devices", devices)
        held = {
            str(shard["device"]): [[s, s + n] for s, n in zip(shard["start"], shard["size"])]
            for shard in said["shards"]
        }
        assert held == expected, sharding
        again = shown(f"f32{dims}", said["sharding"], "--devices", devices)
        assert again["shards"] == said["shards"], sharding
        return uneven

    with ThreadPoolExecutor(2) as pool:
        assert count / 5 < sum(pool.map(check, lines)) < count * 4 / 5


def test_the_picture_in_the_docs_is_what_is_printed():
    done = memspace("layout", "show", "f32[6,5]", "--sharding", "{devices=[2,2]<=[2,2]T(1,0)}")
    assert f"T(1,0)}}'\n{done.stdout}```" in (ROOT / "docs/sharding.md").read_text()


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("{devices=[4,2]0,4,1,5,2,6,3,7}", "{devices=[4,2]<=[2,4]T(1,0)}"),
        ("{devices=[128,128]<=[16384]}", "{devices=[128,128]<=[16384]}"),
        ('sharding={ Devices = [2, 1] 1, 0 metadata={op_name="x"} }', "{devices=[2,1]1,0}"),
        (
            "{devices=[2,1,2]<=[4] last_tile_dims={replicated}}",
            "{devices=[2,1,2]0,1,2,3 last_tile_dim_replicate}",
        ),
        ("{devices=[1,1]3}", "{maximal device=3}"),
    ],
)
def test_a_sharding_is_printed_in_its_shortest_form(given, printed):
    assert shown("f32[8,8]", given)["sharding"] == printed


@pytest.mark.parametrize(
    ("other", "status", "said"),
    [
        ("{devices=[2,1,2]0,1,2,3 last_tile_dim_replicate}", 0, "identical"),
        ("{devices=[2,1,2]1,0,3,2 last_tile_dim_replicate}", 0, "equivalent"),
        ("{devices=[2,1]0,2}", 1, "different: device 1 holds [0:2,0:4] and no shard"),
        ("{devices=[2,2]<=[4]}", 1, "different: device 0 holds [0:2,0:4] and [0:2,0:2]"),
    ],
)
def test_shardings_are_equivalent_if_each_device_holds_the_same(other, status, said):
    first = "{devices=[2,1,2]0,1,2,3 last_tile_dim_replicate}"
    flags = ["--sharding", first, "--other-sharding", other]
    done = memspace("layout", "equal", "f32[4,4]", "f32[4,4]", *flags)
    assert (done.returncode, done.stdout.strip()) == (status, said)


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("device sharding={devices=[2]0,1}", "has rank 2, so this list needs 2 numbers"),
        ("device sharding={devices=[2,1,2]<=[4]}", "add last_tile_dim_replicate"),
        ("device sharding={devices=[2,1]0,99}", "there is no device 99; use numbers from 0 to"),
        ("device sharding={devices=[2,1]1,1}", "device 1 comes twice"),
        ("device sharding={devices=[2,2]0,1}", "needs 4 devices, and 2 are given"),
        ("device sharding={devices=[2,1]0 1}", "needs 2 devices, and 1 are given"),
        ("device sharding={devices=[0,1]0}", "write 1"),
        ("device sharding={devices=[2,2]<=[2,2]T(1,1)}", "each number from 0 to 1 once"),
        ("device sharding={devices=[200,200]<=[40000]}", "the limit is 16384"),
        ("device sharding={manual}", "give its tiles and devices"),
        ("managed sharding={replicated}", "addresses no space of the kind managed"),
        ("hbm0 sharding={replicated}", "has to be a kind of space"),
        ("device", "add sharding="),
    ],
)
def test_a_sharding_that_does_not_fit_is_an_error_with_its_line(rest, said):
    program = write("a.prog", f"topology dgx-h100\nh = host f32[4,4]\nx = put h {rest}\n")
    done = memspace("run", program)
    assert done.returncode == 2
    assert "a.prog:3" in done.stderr
    assert said in done.stderr


def test_layouts_are_compared_on_the_shards():
    def relation(a, b, sharding):
        flags = ["--sharding", sharding, "--other-sharding", sharding]
        return answer("layout", "equal", a, b, *flags)[1]["relation"]

    assert relation("f32[16,128]{1,0:T(8,128)}", "f32[16,128]", "{devices=[1,2]0,1}") == "different"
    assert relation("f32[2,4]", "f32[2,4]{0,1}", "{devices=[2,1]0,1}") == "equivalent"


def test_a_window_of_another_rank_is_an_error_with_its_line():
    text = "x = alloc s32[4] sharding={devices=[2]0,1}\ny = slice x size=2,2\n"
    assert "a.prog:2: the window has rank 2" in memspace("run", write("a.prog", text)).stderr


def test_devices_gives_a_program_its_topology():
    program = write("a.prog", "x = alloc s32[8] sharding={replicated}\nexpect usage hbm7 32\n")
    assert answer("run", program, "--backend", "cpu", "--devices", 8)[0] == 0


SWITCHED = """version: 1
devices: [{name: gpu$i, count: 4, kind: gpu}, {name: cpu, kind: cpu}]
spaces:
  - {name: ram, kind: unpinned_host, bandwidth: 1000 GB/s, devices: [cpu]}
  - {name: pool, kind: pinned_host, bandwidth: 1000 GB/s, devices: [gpu*]}
  - {name: hbm$i, count: 4, kind: device, bandwidth: 1000 GB/s, devices: [gpu$i]}
switches: [{name: hub}]
links: [{between: [[ram, pool, hbm*], hub], bandwidth: 1 GB/s}]
""".replace("kind: gpu}", "kind: gpu, default: hbm$i}")


@pytest.mark.parametrize(
    ("line", "seconds", "peaks"),
    [
        # Each GPU has 4 GB, and a link that carries 1 GB a second each way.
        ("y = put x device sharding={replicated}", 12, {"hbm0": 20}),
        ("y = put x device sharding={devices=[1,4]<=[4]}", 3, {"hbm0": 8}),
        ("y = put x device sharding={devices=[4,1]0,1,3,2} mode=donate", 4, {"hbm0": 4, "hbm2": 8}),
        ("y = put x device mode=may-alias", 0, {"hbm0": 4}),
        ("y = put x pinned_host sharding={replicated}", 16, {"pool": 16}),
        ("y = slice x hbm0 start=9,0 size=1,1000000000", 1, {"hbm0": 5}),
        ("s = shard x gpu1\nfree x\ny = put s hbm0", 4, {"hbm0": 4, "hbm1": 4}),
        ("read x", 16, {"hbm0": 4}),
    ],
)
def test_a_simulated_resharding_agrees_with_arithmetic(line, seconds, peaks):
    start = "x = alloc u8[4,4000000000] device sharding={devices=[4,1]<=[4]}"
    files = write("a.prog", f"{start}\n{line}\n"), "--topology", write("t.yaml", SWITCHED)
    status, said = answer("simulate", *files)
    assert (status, said["seconds"]) == (0, pytest.approx(seconds))
    assert {name: said["peak_bytes"][name] / 1e9 for name in peaks} == peaks


def test_devices_gives_our_own_backends_that_many_gpus():
    status, report = answer("check", "--backend", "cpu", "--devices", 6, "--cases", 400)
    assert (status, report["rules"]["shard.values"]["exercised"] > 100) == (0, True)
    assert 120 < report["sharded_cases"] < 280


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--backend", "cpu", "--devices", 0], "give a number from 1 to 16384"),
        (["--backend", "numpy", "--devices", 4], "leave out --devices"),
        (["--backend", "cpu", "--devices", 4, "--topology", "one-gpu"], "keep one"),
    ],
)
def test_devices_is_refused_where_it_would_do_nothing(flags, said):
    done = memspace("check", *flags)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_jax_runs_the_example_on_eight_devices():
    text = (ROOT / "configs/programs/shard.values.prog").read_text()
    text = text.replace("topology dgx-h100", "").replace("gpu", "cpu")
    # JAX takes no host array as a patch, and has a finding of its own with a clamped start.
    first, _, rest = text.partition("# A start")
    program = write("a.prog", first + rest[rest.index("# Buffers") :])
    status, report = answer("run", program, *JAX.flags, "--devices", 8)
    assert (status, report["rules"]["shard.values"]["exercised"] > 0) == (0, True)
