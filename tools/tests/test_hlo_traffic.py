"""The bytes that `hlo` says a module moves, and their time."""

from pathlib import Path

import pytest

from running import ROOT, answer, memspace

MODULES = ROOT / "model/tests/data/hlo"
MIB = 1 << 20
LOOP = (MODULES / "loop_offload.hlo").read_text()
STATED = ', backend_config={"known_trip_count":{"n":"32"}}'

pytestmark = pytest.mark.usefixtures("empty_folder")


def write(name, text):
    Path(name).write_text(text)
    return name


def machine(latency="0 us"):
    """Four GPUs: 1 GB/s each way between any two, and 1 GB/s for all of them to the host."""
    text = f"""version: 1
name: four
devices:
  - {{name: cpu, kind: cpu, default: ram}}
  - {{name: gpu0..3, kind: gpu, default: hbm$i}}
spaces:
  - {{name: ram, kind: pinned_host, bandwidth: 1 GB/s, devices: [cpu, gpu*]}}
  - {{name: hbm0..3, kind: device, devices: [gpu$i]}}
links:
  - {{between: [hbm*, ram], bandwidth: 100 GB/s, latency: {latency}}}
  - {{all_to_all: [hbm*], bandwidth: 1 GB/s, latency: {latency}}}
"""
    return write("four.yaml", text)


def report(text, *flags):
    status, found = answer("hlo", write("m.hlo", text), *flags)
    assert status == 0, found["errors"]
    return found


def entry(body, callees="", devices=4):
    return f"""HloModule m, is_scheduled=true, num_partitions={devices}
        {callees}
        ENTRY e {{ x = u8[4000] parameter(0) h = u8[4000]{{0:S(5)}} parameter(1)
        i = s32[] parameter(2)
        {body} }}"""


def moved(found):
    return [(total["bytes"], total["exact"]) for total in found["moved"]]


def test_a_transfer_in_a_loop_counts_for_each_trip():
    status, found = answer("hlo", MODULES / "loop_offload.hlo", "--topology", "gh200")
    assert (status, [(t["bytes"], t["times"]) for t in found["transfers"]]) == (0, [(4 * MIB, 32)])
    assert found["moved"] == [{"from": 5, "to": 0, "bytes": 128 * MIB, "exact": True}]
    assert {peak["space"]: peak["bytes"] for peak in found["peaks"]}[5] == 128 * MIB
    program = "repeat i in 32\na = alloc f32[1024,1024] pinned0\nb = put a hbm0\nend\n"
    _, simulated = answer("simulate", write("p.prog", program), "--topology", "gh200")
    assert found["seconds"] == pytest.approx(simulated["seconds"])
    assert "128 MiB from S(5) host to S(0)" in memspace("hlo", MODULES / "loop_offload.hlo").stdout


def test_a_loop_takes_its_bytes_over_the_rate_of_the_link():
    text = """version: 1
devices: [{name: gpu, kind: gpu, default: hbm}]
spaces: [{name: ram, kind: pinned_host, devices: [gpu]}, {name: hbm, kind: device, devices: [gpu]}]
links: [{between: [ram, hbm], bandwidth: 450 GB/s}]
"""
    flags = "--topology", write("c2c.yaml", text)
    assert report(LOOP, *flags)["seconds"] == pytest.approx(298e-6, rel=0.001)
    longer = report(LOOP.replace('"32"', '"32000000000"'), *flags)
    assert longer["seconds"] == pytest.approx(298e3, rel=0.001)


def test_a_transfer_carries_its_padding():
    text = (MODULES / "padded_copy.hlo").read_text()
    found = report(text, "--topology", machine())
    assert (moved(found), found["seconds"]) == ([(5_120_000_000, True)], pytest.approx(5.12))


@pytest.mark.parametrize(
    ("edits", "trips", "source"),
    [
        ({STATED: r', backend_config="{\"known_trip_count\":{\"n\":\"7\"}}"'}, 7, "stated"),
        ({STATED: ', backend_config={"known_trip_count":{}}'}, 0, "stated"),
        ({}, 32, "counted"),
        ({"=LT": "=LE"}, 33, "counted"),
        ({"constant(1)": "constant(5)"}, 7, "counted"),
        (
            {"constant(1)": "constant(-2)", "constant(32)": "constant(-9)", "=LT": "=GT"},
            5,
            "counted",
        ),
        ({"constant(32)": "constant(-1)"}, 0, "counted"),
        ({"constant(1)": "constant(-1)"}, None, "unknown"),
        ({"add(i, one)": "add(i, i)"}, None, "unknown"),
        ({"start = s32[] constant(0)": "start = s32[] parameter(2)"}, None, "unknown"),
    ],
)
def test_trips_are_stated_or_counted_but_never_guessed(edits, trips, source):
    text = LOOP
    for old, new in ({STATED: ""} | edits).items():
        text = text.replace(old, new)
    found = report(text)
    assert [(loop["trips"], loop["source"]) for loop in found["loops"]] == [(trips, source)]
    if trips is not None:
        assert moved(report(text, "--trips", 100)) == [(trips * 4 * MIB, True)]
        return
    assert moved(found) == [(4 * MIB, False)]
    assert "give --trips" in found["notes"][0]
    assert moved(report(text, "--trips", 100)) == [(400 * MIB, True)]


def test_the_counter_of_a_compiled_scan_gives_the_trips_that_xla_states():
    text = (MODULES / "jax_scan_branching.hlo").read_text()
    (stated,) = report(text)["loops"]
    (counted,) = report(text.replace("known_trip_count", "other"))["loops"]
    assert (stated["source"], counted) == ("stated", stated | {"source": "counted"})


@pytest.mark.parametrize("count", ["N/A", "-3", "3.5"])
def test_a_trip_count_that_is_no_count_is_refused(count):
    done = memspace("hlo", write("m.hlo", LOOP.replace('"32"', f'"{count}"')))
    assert (done.returncode, "m.hlo:28: " in done.stderr, "trips" in done.stderr) == (2, True, True)


def test_nested_loops_multiply_and_a_conditional_counts_its_heaviest_branch():
    host = "u8[4000]{0:S(5)}"
    callees = f"""
        light {{ p = {host} parameter(0) a = u8[1000] slice(p) ROOT r = {host} copy(p) }}
        heavy {{ p = {host} parameter(0) a = u8[3000] slice(p) ROOT r = {host} copy(p) }}
        test {{ p = {host} parameter(0) ROOT r = pred[] custom-call(p) }}
        inner {{ p = {host} parameter(0) i = s32[] iota()
          ROOT r = {host} conditional(i, p, p), branch_computations={{light, heavy}} }}
        outer {{ p = {host} parameter(0) ROOT r = {host} while(p), condition=test, body=inner }}"""
    text = entry(f"y = {host} while(h), condition=test, body=outer", callees, devices=1)
    found = report(text, "--trips", 10, "--topology", machine())
    assert [(t["times"], t["exact"]) for t in found["transfers"]] == [(100, False)] * 2
    assert (moved(found), found["seconds"]) == ([(300_000, False)], pytest.approx(300e-6))


def test_a_copy_inside_a_fusion_is_no_transfer():
    assert report((MODULES / "fused_copy.hlo").read_text())["transfers"] == []


@pytest.mark.parametrize(
    ("inside", "transfers"),
    [
        ("ROOT r = u8[4000] copy(q)", [("y", 5, 4000)]),
        ("s = u8[10] slice(q) ROOT r = u8[4000] dynamic-update-slice(p, s)", [("y", 5, 10)]),
        ("c = u8[4000] copy(q) ROOT r = u8[4000] add(p, c)", []),
    ],
)
def test_a_fusion_that_only_moves_data_is_one_transfer(inside, transfers):
    fused = f"f {{ p = u8[4000] parameter(0) q = u8[4000]{{0:S(5)}} parameter(1) {inside} }}"
    found = report(entry("y = u8[4000] fusion(x, h), calls=f", fused))
    assert [(t["instruction"], t["from"], t["bytes"]) for t in found["transfers"]] == transfers


@pytest.mark.parametrize(
    ("instruction", "sent", "rounds"),
    [
        ("u8[16000] all-gather(x), replica_groups={}", 12000, 3),
        ("u8[8000] all-gather(x), replica_groups=[2,2]<=[4]", 4000, 1),
        ("u8[4000] all-reduce(x), replica_groups={{0,1,2,3}}", 6000, 6),
        ("(u8[4000], u8[4000]) all-reduce(x, x), replica_groups={{0,1,2,3}}", 12000, 6),
        ("u8[1000] reduce-scatter(x), replica_groups={{0,1,2,3}}", 3000, 3),
        ("u8[4000] all-to-all(x), replica_groups={{0,1,2,3}}", 3000, 3),
        ("u8[4000] collective-broadcast(x), replica_groups={{0,1}}", 4000, 1),
        ("u8[4000] collective-permute(x), source_target_pairs={{0,1},{1,0},{2,2}}", 4000, 1),
        ("u8[4000] collective-permute(x), source_target_pairs={{2,2}}", 0, 0),
    ],
)
def test_a_collective_sends_what_a_ring_would_and_pays_latency_each_round(
    instruction, sent, rounds
):
    text = entry(f"y = {instruction}, channel_id=1, use_global_device_ids=true")
    found = report(text, "--topology", machine("1 us"))
    assert moved(found) == [(sent, True)]
    assert found["seconds"] == pytest.approx(sent / 1e9 + rounds * 1e-6, rel=0.001)


def test_every_device_makes_a_transfer_and_they_share_the_host():
    text = entry("y = u8[4000] copy(h)")
    assert report(text, "--topology", machine())["seconds"] == pytest.approx(16e-6)


GROUP = "channel_id=1, replica_groups={{0,1}}, use_global_device_ids=true"
WRAPPED = f"w {{ p = u8[4000] parameter(0) ROOT r = u8[4000] all-reduce(p), {GROUP} }}"
STARTS = {
    "copy": "(u8[4000], u8[4000]{0:S(5)}, u32[]) copy-start(h)",
    "all-reduce": f"u8[4000] all-reduce-start(x), {GROUP}",
    "async": "((u8[4000]), u8[4000]) async-start(x), calls=w",
}


@pytest.mark.parametrize(
    ("other", "order", "microseconds"),
    [
        ("copy", "a A b B", 12),
        ("copy", "a b A B", 8),
        ("copy", "a b", 8),
        ("async", "a A b B", 8),
        ("async", "a b B A", 8),
    ],
)
def test_moves_in_flight_overlap_unless_they_share_a_link(other, order, microseconds):
    lines = {
        "a": f"a = {STARTS['all-reduce']}",
        "b": f"b = {STARTS[other]}",
        "A": "A = u8[4000] all-reduce-done(a)",
        "B": f"B = u8[4000] {other}-done(b)",
    }
    text = entry("\n".join(lines[name] for name in order.split()), WRAPPED, devices=2)
    assert report(text, "--topology", machine())["seconds"] == pytest.approx(microseconds * 1e-6)


def test_what_cannot_be_counted_or_timed_is_said_and_is_never_zero():
    found = report(entry("y = u8[4000]{0:S(1)} copy(x)"), "--topology", machine())
    assert (found["seconds"], found["all_timed"]) == (None, False)
    assert "'color: 1'" in found["notes"][0]
    partly = write("m.hlo", entry("y = u8[4000]{0:S(1)} copy(x) z = u8[4000] copy(h)"))
    assert "at least 16 us" in memspace("hlo", partly, "--topology", machine()).stdout
    found = report(entry("y = u8[4000] all-reduce(x), replica_groups={}", devices=1))
    assert moved(found) == [(None, True)]
    assert "not counted" in report(entry("y = (u8[4000], u32[], token[]) send(x)"))["notes"][0]


def test_a_machine_with_too_few_devices_is_refused():
    done = memspace("hlo", write("m.hlo", entry("", devices=8)), "--topology", machine())
    assert (done.returncode, "runs on 8 devices and four has 4" in done.stderr) == (2, True)
