#!/usr/bin/env python3
"""Calibrates on published outputs, and prints fitted and held-out errors as a Markdown table.

Usage: held_out.py FOLDER. docs/calibration.md says where the folder's files are published.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MEMSPACE = os.environ.get("MEMSPACE", str(Path(__file__).resolve().parents[2] / "build/memspace"))
PREDICTIONS = ["fitted", "figure_held_out", "test_held_out"]

# Each starts from a file to import, or from so many GPUs and NUMA nodes. None has a measured rate.
MACHINES: dict[str, tuple[str | tuple[int, int], list[str]]] = {
    "4 RTX 5090": ("4xrtx5090.topo.txt", ["4xrtx5090.nvbandwidth.json"]),
    "4 MI210": ("4xmi210.rocm-smi-topo.txt", ["4xmi210.rocm-bandwidth-test.txt"]),
    "4 GB200": ((4, 2), ["4xgb200.nvbandwidth-sums.txt"]),
    "1 V100": ((1, 1), ["v100-pcie.bandwidthtest-shmoo.txt"]),
    "2 Ice Lake": ((0, 2), ["2xicelake.mlc.txt"]),
    "8 H800": ((8, 2), ["8xh800.nvbandwidth.txt"]),
    "4 RTX 6000 Ada": (
        "4xrtx6000ada.topo.txt",
        ["4xrtx6000ada.p2p.txt", "4xrtx6000ada.bandwidthtest.txt"],
    ),
}


def output(*arguments: str | Path) -> str:
    return subprocess.check_output([MEMSPACE, "topo", *arguments], text=True)


def without_figures(gpus: int, nodes: int) -> str:
    """The GPUs are on one switch, and are spread evenly over the nodes."""
    devices = ["{name: cpu, kind: cpu}"]
    spaces = [f"{{name: ram$i, count: {nodes}, kind: unpinned_host, forwards: true, devices: cpu}}"]
    links = ["{all_to_all: [ram*]}"] if nodes > 1 else []
    if gpus:
        devices.append(f"{{name: gpu$i, count: {gpus}, kind: gpu, default: hbm$i}}")
        spaces.append(f"{{name: hbm$i, count: {gpus}, kind: device, devices: [gpu$i]}}")
        # The speed only says that peers prefer the switch to the host.
        links.append("{between: [hbm*, fabric], bandwidth: 1 TB/s}")
        links.append(f"{{between: [hbm$i, ram$(i/{gpus // nodes})], count: {gpus}}}")
    sections = {"devices": devices, "spaces": spaces, "links": links}
    return "switches: [{name: fabric}]\n" + "".join(
        f"{key}: [{', '.join(entries)}]\n" for key, entries in sections.items()
    )


def figures_of(machine: str, folder: Path) -> list[dict[str, Any]]:
    start, files = MACHINES[machine]
    yaml = output("import", folder / start) if isinstance(start, str) else without_figures(*start)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "start.yaml").write_text(yaml)
        paths = [folder / file for file in files]
        report = output("calibrate", Path(scratch, "start.yaml"), *paths, "--hold-out", "--json")
    return list(json.loads(report)["figures"])


def errors_of(figures: list[dict[str, Any]], prediction: str) -> list[float]:
    return [abs(one[prediction] / one["measured"] - 1) for one in figures if one[prediction]]


def row(name: str, figures: list[dict[str, Any]]) -> str:
    cells = [name, str(len(figures))]
    for prediction in PREDICTIONS:
        errors = errors_of(figures, prediction)
        cell = f"{statistics.median(errors):.1%}, {max(errors):.1%}" if errors else "none"
        cells.append(cell + (f" ({len(errors)})" if 0 < len(errors) < len(figures) else ""))
    return f"| {' | '.join(cells)} |"


def main(folder: str) -> None:
    print("| Machine | Figures | Fitted | Figures held out | Tests held out |")
    print("|---|--:|--:|--:|--:|")
    everything = []
    for machine in MACHINES:
        figures = figures_of(machine, Path(folder))
        everything += figures
        print(row(machine, figures))
    print(row("All", everything))
    for prediction in PREDICTIONS:
        errors = errors_of(everything, prediction)
        print(f"\n{prediction}: {sum(e > 0.25 for e in errors)} of {len(errors)} are over 25% off")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
