"""Programs at the size of racks and pods, against sums done on paper; and sweeps."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from running import ROOT, answer, memspace

CASES = Path(__file__).with_name("modelling")
ALL_TO_ALL = ROOT / "configs/schedules/all-to-all.prog"
OFFLOAD = ROOT / "configs/schedules/offload.prog"
SVG = "{http://www.w3.org/2000/svg}"


def simulated(program: str | Path, topology: str | Path | None, **params: object) -> dict[str, Any]:
    flags = [f"--set={name}={value}" for name, value in params.items()]
    flags += [f"--topology={topology}"] if topology else []
    status, report = answer("simulate", CASES / program, *flags)
    assert (status, report["ops_checked_for_races"]) == (0, report["ops"])
    assert not report["approximate"]
    return dict(report)


@pytest.mark.parametrize(
    "program,topology,params,seconds",
    [
        ("paged_kv.prog", "dgx-h100", {}, 100 * 32768 / 63e9),
        ("paged_kv.prog", "dgx-h100", {"blocks": 10_000}, 10_000 * 32768 / 63e9),
        ("small_copies.prog", "dgx-h100", {"n": 100_000}, 100_000 * 4096 / 63e9),
        ("disjoint_halves.prog", "dgx-h100", {}, 2e9 / 450e9),
        ("concurrent.prog", "dgx-h100", {"n": 30_000}, sum(range(10**6 + 7, 1_030_000, 8)) / 63e9),
        ("padded_copy.prog", "dgx-h100", {}, 5.12e9 / 63e9),
        ("all_gather.prog", CASES / "nvl72.yaml", {}, 71 * (1e8 / 900e9 + 2e-6)),
        ("four_ports.prog", None, {}, 80e9 / 220e9),
        ("all_to_host.prog", CASES / "rtx5090.yaml", {"up": 1, "down": 0}, 1 / 56.4),
        ("all_to_host.prog", CASES / "rtx5090.yaml", {"up": 0, "down": 1}, 2 / 76.2),
        ("all_to_host.prog", CASES / "rtx5090.yaml", {"up": 1, "down": 1}, 2 / 118.6 + 2 / 76.2),
        ("pageable.prog", "dgx-h100", {}, 1 / 18.4),
        ("pageable.prog", "dgx-h100", {"from": "pinned0"}, 1 / 63),
    ],
)
def test_a_case_takes_its_time(
    program: str, topology: str | Path | None, params: dict[str, object], seconds: float
) -> None:
    assert simulated(program, topology, **params)["seconds"] == pytest.approx(seconds)


def test_a_race_is_found_among_many_columns_on_two_queues(tmp_path: Path) -> None:
    program = tmp_path / "columns.prog"
    program.write_text(
        "param again = 0\nq[0] = queue gpu0\nq[1] = queue gpu0\n"
        "a = alloc u8[80,1,4096] hbm0\nb = alloc u8[80,20000,4096] pinned0\n"
        "repeat i in 20000\ncopy a b size=80,1,4096 to=0,$(i*7919%20000),0 queue=q[i%2]\nend\n"
        "repeat again\ncopy a b size=80,1,4096 to=0,0,0 queue=q[1]\nend\n"
    )
    assert simulated(program, "dgx-h100")["seconds"] == pytest.approx(80 * 20000 * 4096 / 63e9)
    done = memspace("simulate", program, "--topology=dgx-h100", "--set=again=1")
    assert (done.returncode, "races with the one on line 7" in done.stderr) == (2, True)


def test_rows_cost_their_overhead_or_the_report_says_that_they_were_free(tmp_path: Path) -> None:
    program, machine = CASES / "one_byte_rows.prog", tmp_path / "rows.yaml"
    text = memspace("simulate", program, "--topology=dgx-h100").stdout
    assert "Strides were taken as free, first at line 4" in text
    yaml = (ROOT / "configs/dgx-h100.yaml").read_text()
    machine.write_text(yaml.replace("kind: device,", "kind: device, row_overhead: 2 ns,"))
    report = simulated(program, machine)
    assert (report["seconds"], report["rows_taken_as_free"]) == (pytest.approx(2 + 1 / 63), False)
    assert simulated("paged_kv.prog", machine)["seconds"] == pytest.approx(100 * 32768 / 63e9)


@pytest.mark.parametrize("target", ["hbm1", "hbm71"])
def test_a_copy_in_a_rack_is_striped_over_its_switches(target: str) -> None:
    _, route = answer("topo", "route", CASES / "nvl72.yaml", "hbm0", target, "--bytes=1GB")
    assert (route["staged"], route["striped_over"]) == (False, 18)
    assert route["seconds"] == pytest.approx(1 / 900 + 2e-6)


def test_alike_spaces_and_links_share_a_line() -> None:
    text = memspace(
        "simulate", CASES / "all_gather.prog", "--topology", CASES / "nvl72.yaml"
    ).stdout
    assert re.search(r"^hbm0..71 +7.2 GB +186 GB +4%$", text, re.MULTILINE)
    assert "hbm0 -> nvswitch0 and 1295 alike" in text
    assert len(text.splitlines()) < 12


def test_only_a_copy_that_has_no_route_is_an_error(tmp_path: Path) -> None:
    trays, program = CASES / "two_trays.yaml", tmp_path / "trays.prog"
    assert re.search(r"^ram0 +\? +- +225 +-$", memspace("topo", "show", trays).stdout, re.MULTILINE)
    program.write_text("param s = hbm\na = alloc u8[900] $s$(0)\nb = put a $s$(1)\n")
    assert simulated(program, trays)["seconds"] == pytest.approx(1e-9)
    done = memspace("simulate", program, "--topology", trays, "--set=s=ram")
    assert done.returncode == 2
    assert "trays.prog:3: space 'ram0' cannot reach space 'ram1'" in done.stderr
    done = memspace("check", "--topology", trays)
    assert (done.returncode, "cases copy between any two spaces" in done.stderr) == (2, True)


def test_a_links_counter_adds_up_to_what_it_carried(tmp_path: Path) -> None:
    answer("simulate", CASES / "four_ports.prog", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    samples = [(e["ts"], e["args"]["GB/s"]) for e in events if e["name"] == "cxl -> pool"]
    carried = sum(rate * (end - start) for (start, rate), (end, _) in zip(samples, samples[1:]))
    assert (carried / 1e6, samples[-1][1]) == (pytest.approx(80), 0)


def test_a_sweep_varies_params_of_the_topology_and_the_program(tmp_path: Path) -> None:
    varied = ["--vary=nic=25GB/s,50GB/s", "--vary=nodes=2,3,5", "--set=bytes=1000000000"]
    status, report = answer("sweep", ALL_TO_ALL, *varied, "--plot", tmp_path / "plot.svg")
    expected = [
        ({"nic": f"{nic}GB/s", "nodes": str(nodes)}, pytest.approx(8 * (nodes - 1) / nic, rel=1e-4))
        for nic in (25, 50)
        for nodes in (2, 3, 5)
    ]
    assert (status, [(run["params"], run["seconds"]) for run in report["runs"]]) == (0, expected)
    plot = ElementTree.parse(tmp_path / "plot.svg")
    heights = [float(mark.attrib["cy"]) for mark in plot.iter(f"{SVG}circle")]
    assert sorted(range(6), key=lambda i: (heights[i], i)) == [2, 1, 5, 0, 4, 3]
    assert "dgx-h100-pod, nic=25GB/s" in [text.text for text in plot.iter(f"{SVG}text")]


def test_a_sweep_compares_machines_and_notes_those_that_are_too_small(tmp_path: Path) -> None:
    machines = ["--topology=dgx-h100", "--topology=gh200", "--set=prefetch=80"]
    done = memspace("sweep", OFFLOAD, *machines, "--plot", tmp_path / "plot.svg")
    assert done.returncode == 0
    assert re.search(r"^dgx-h100 +2.194 s +1 +ram0 -> hbm0, 99%$", done.stdout, re.MULTILINE)
    assert re.search(r"^gh200 .* out of memory in hbm0$", done.stdout, re.MULTILINE)
    assert "ran out of memory" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    "flags,cause",
    [
        (["--vary=nodes"], "write NAME=A,B,C"),
        (["--vary=nodes=1,,2"], "write NAME=A,B,C"),
        (["--vary=node=1,2"], "did you mean 'nodes'?"),
        (["--vary=nodes=1,2", "--set=nodes=3"], "given twice"),
        (["--vary=nic=fast"], "(on dgx-h100-pod, nic=fast)"),
        ([f"--vary={name}=" + ",".join("1" * 101) for name in ("nodes", "bytes")], "10000 runs"),
    ],
)
def test_a_wrong_sweep_is_refused_with_its_cause(flags: list[str], cause: str) -> None:
    done = memspace("sweep", ALL_TO_ALL, *flags)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
