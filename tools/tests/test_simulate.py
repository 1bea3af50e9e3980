"""The simulate command, against SimGrid, published measurements and sums done on paper."""

import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from running import ROOT, answer, memspace

OFFLOAD = ROOT / "configs/schedules/offload.prog"
LAYER = 2 * 856_000_000
ACTIVATIONS = 2 * 8192 * 8192


class RandomFlows:
    """Flows between the leaves of a random tree, where the route is known without memspace."""

    def __init__(self, seed: int) -> None:
        self.dice = dice = random.Random(seed)
        switches = [f"s{i}" for i in range(dice.randint(1, 6))]
        spaces = [f"m{i}" for i in range(dice.randint(2, 8))]
        self.parent = {
            name: dice.choice(switches[:i]) for i, name in enumerate(switches + spaces) if i > 0
        }
        self.latency = {name: dice.choice([0, dice.uniform(0, 0.01)]) for name in self.parent}
        self.bandwidths: dict[str, float] = {}
        self.topology = {
            "devices": [{"name": "gpu", "kind": "gpu"}],
            "spaces": [self.space(name) for name in spaces],
            "switches": [{"name": name} for name in switches],
            "links": [self.link(name) for name in self.parent],
        }
        self.flows = [self.flow(*dice.sample(spaces, 2)) for _ in range(dice.randint(2, 16))]

    def rate(self, *resources: str) -> str:
        rate = self.dice.uniform(1e9, 100e9)
        self.bandwidths.update(dict.fromkeys(resources, rate))
        return f"{rate} B/s"

    def space(self, name: str) -> dict[str, Any]:
        rate = self.rate(name) if self.dice.random() < 0.5 else "unknown"
        return {"name": name, "kind": "device", "devices": "gpu", "bandwidth": rate}

    def link(self, name: str) -> dict[str, Any]:
        return {
            "between": [name, self.parent[name]],
            "bandwidth": self.rate(f"{name} up", f"{name} down"),
            "both_ways": self.rate(f"{name} both") if self.dice.random() < 0.3 else "unknown",
            "latency": f"{self.latency[name]} s",
        }

    def above(self, name: str) -> set[str]:
        return {name} | self.above(self.parent[name]) if name in self.parent else set()

    def flow(self, source: str, target: str) -> dict[str, Any]:
        up, down = self.above(source), self.above(target)
        uses = [source, target, *(f"{name} both" for name in up ^ down)]
        uses += [f"{name} up" for name in up - down] + [f"{name} down" for name in down - up]
        return {
            "source": source,
            "target": target,
            "bytes": self.dice.randint(10**7, 10**10),
            "start": self.dice.choice([0, self.dice.uniform(0, 0.5)]),
            "latency": sum(self.latency[name] for name in up ^ down),
            "uses": sorted(name for name in uses if name in self.bandwidths),
        }

    def simulated(self, folder: Path) -> list[float]:
        (folder / "flows.yaml").write_text(json.dumps(self.topology))
        (folder / "flows.prog").write_text(
            "".join(
                "q = queue gpu\nx = alloc u8[{bytes}] {source}\nbusy q {start}s\n"
                "y = put x {target} queue=q\n".format(**flow)
                for flow in self.flows
            )
        )
        return [q["seconds"] for q in answer("simulate", folder / "flows.prog")[1]["queues"]]


def test_finishing_times_are_simgrids_on_200_random_sets_of_flows(tmp_path: Path) -> None:
    pytest.importorskip("simgrid", reason="needs Debian's python3-simgrid")
    sets = [RandomFlows(seed) for seed in range(200)]
    theirs = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("simgrid_flows.py")],
        input=json.dumps([{"bandwidths": one.bandwidths, "flows": one.flows} for one in sets]),
        text=True,
    )
    errors = [
        (abs(ours / expected - 1), seed)
        for seed, (one, ends) in enumerate(zip(sets, json.loads(theirs), strict=True))
        for ours, expected in zip(one.simulated(tmp_path), ends, strict=True)
    ]
    print(f"{len(errors)} flows; the largest relative error is {max(errors)[0]:.1e}")
    assert max(errors)[0] < 0.01, f"seed {max(errors)[1]}"


def test_a_shared_uplink_is_within_10_percent_and_the_docs_give_every_error() -> None:
    table = subprocess.check_output([sys.executable, ROOT / "tools/modelling/errors.py"], text=True)
    shared = [row.split("|")[-2] for row in table.splitlines() if "sharing the uplink" in row]
    assert [abs(int(error.strip(" %"))) < 10 for error in shared] == [True] * 3
    assert table in (ROOT / "docs/modelling.md").read_text()


@pytest.mark.parametrize("machine,link", [("two-rtx4090", 31), ("dgx-h100", 63), ("gh200", 450)])
@pytest.mark.parametrize("prefetch", [0, 1])
def test_prefetch_hides_the_shorter_of_upload_and_compute(
    machine: str, link: int, prefetch: int
) -> None:
    upload, compute = LAYER / (link * 1e9), 0.02
    seconds = upload + compute + 79 * (max(upload, compute) if prefetch else upload + compute)
    status, report = answer(
        "simulate", OFFLOAD, "--topology", machine, f"--set=prefetch={prefetch}"
    )
    assert (status, report["seconds"]) == (0, pytest.approx(seconds))
    assert report["peak_bytes"]["hbm0"] == ACTIVATIONS + (1 + prefetch) * LAYER
    assert f"{seconds:.2f} s" in (ROOT / "docs/modelling.md").read_text()


def test_running_out_of_memory_names_the_op() -> None:
    status, report = answer("simulate", OFFLOAD, "--topology=gh200", "--set=prefetch=80")
    assert (status, report["out_of_memory"]["space"]) == (1, "hbm0")
    assert report["out_of_memory"]["op"].startswith("layer[67] = put")


def test_a_mask_that_needs_its_values_is_named_as_the_cause(tmp_path: Path) -> None:
    arrays = "x = alloc s32[4] hbm0\nm = host pred[4] data=1,0,0,1\ns = host s32[2] data=5,6\n"
    (tmp_path / "a.prog").write_text(arrays + "copy s x at=m\n")
    done = memspace("simulate", tmp_path / "a.prog", "--topology=gh200")
    assert (done.returncode, "a.prog:4: a simulation holds no values" in done.stderr) == (2, True)


def test_the_trace_has_a_track_for_each_queue_and_memory_counters(tmp_path: Path) -> None:
    trace = tmp_path / "trace.json"
    _, report = answer("simulate", OFFLOAD, "--topology=gh200", "--trace", trace)
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    kernels = [e for e in events if e["ph"] == "X" and e["tid"] == tracks["kernels"]]
    assert [e["dur"] for e in kernels] == pytest.approx([20_000] * 80)
    assert kernels[-1]["ts"] + 20_000 == pytest.approx(report["seconds"] * 1e6)
    peak = max(e["args"]["bytes"] for e in events if e["name"] == "hbm0")
    assert peak == report["peak_bytes"]["hbm0"]


def test_an_unknown_speed_gets_no_time_and_no_trace(tmp_path: Path) -> None:
    program, trace = tmp_path / "local.prog", tmp_path / "trace.json"
    program.write_text("topology tpu-v4-host\na = alloc f32[8] ram0\nb = put a ram0\n")
    _, report = answer("simulate", program)
    assert report["seconds"] is None and "ram0 has no bandwidth" in report["unknown_speed"]
    assert memspace("simulate", program, "--trace", trace).returncode == 2
    assert not trace.exists()


def test_run_takes_the_same_params() -> None:
    small = ["run", str(OFFLOAD), "--backend=cpu", "--topology=gh200", "--set=weights=8"]
    small += ["--set=time=1us", "--set=tokens=1"]
    (status, two), (_, three) = (answer(*small, f"--set=layers={n}") for n in (2, 3))
    assert (status, three["ops"] - two["ops"]) == (0, 8)
    assert "did you mean 'layers'" in memspace(*small, "--set=layer=2").stderr
