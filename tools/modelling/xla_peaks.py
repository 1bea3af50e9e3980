"""Compares what `memspace hlo` finds with XLA's own memory analysis, as a table in Markdown.

Usage: python xla_peaks.py MEMSPACE FOLDER, where xla_programs.py has written the folder.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """Bytes on one device."""

    name: str
    xla: int
    peak: int
    allocated: int


def compare(memspace: str, folder: Path) -> list[Row]:
    analysis = json.loads((folder / "analysis.json").read_text(encoding="utf-8"))
    report = subprocess.check_output([memspace, "hlo", str(folder), "--json"])
    rows = []
    for module in json.loads(report)["modules"]:
        name, (peak,) = Path(module["file"]).stem, module["peaks"]
        said = analysis[name]
        total = said["argument"] + said["output"] - said["alias"] + said["temp"]
        rows.append(Row(name, total, peak["bytes"], peak["allocated"]))
    return rows


def main(memspace: str, folder: str) -> None:
    print("| Program | XLA, MiB | Peak | Allocated |\n|---|---|---|---|")
    for name, xla, peak, allocated in compare(memspace, Path(folder)):
        errors = (f"{round(100 * (ours / xla - 1), 1) + 0:+.1f}%" for ours in (peak, allocated))
        print(f"| `{name}` | {xla / 2**20:.2f} | {' | '.join(errors)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
