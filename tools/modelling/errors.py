#!/usr/bin/env python3
"""Simulates each row of measured.tsv, and prints the errors as a Markdown table.

With --measured, on the shipped machines' measured variants.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
MEMSPACE = os.environ.get("MEMSPACE", str(HERE.parents[1] / "build/memspace"))


def output(*arguments: str | Path) -> str:
    return subprocess.check_output([MEMSPACE, *arguments], text=True)


def seconds_of(row: dict[str, str], size: int) -> list[float]:
    """When each of the row's copies ends, if all start at once."""
    yaml = output("topo", "show", row["machine"], "--yaml")
    if row["no_peer"]:
        yaml += ("" if "no_peer:" in yaml else "no_peer:\n") + f"  - {row['no_peer']}\n"
    program = ""
    for copy in row["copies"].split():
        source, target = copy.split(">")
        program += f"q = queue gpu0\nx = alloc u8[{size}] {source}\ny = put x {target} queue=q\n"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "row.yaml").write_text(yaml)
        Path(folder, "row.prog").write_text(program)
        report = json.loads(output("simulate", Path(folder, "row.prog"), "--json"))
    return [queue["seconds"] for queue in report["queues"]]


def predicted(row: dict[str, str]) -> float:
    if row["figure"] == "latency":
        return seconds_of(row, 4)[0] * 1e6
    rates = [1 / seconds for seconds in seconds_of(row, 10**9)]
    return {"each": min(rates), "sum": sum(rates), "traffic": 2 * sum(rates)}[row["figure"]]


def main() -> None:
    print("| Machine | Measurement | Measured | Predicted | Error |\n|---|---|--:|--:|--:|")
    lines = (HERE / "measured.tsv").read_text().splitlines()
    for row in csv.DictReader(lines[1:], delimiter="\t"):
        if "--measured" in sys.argv:
            row["machine"] += "-measured"
            if not (HERE.parents[1] / f"configs/{row['machine']}.yaml").exists():
                continue
        unit = "µs" if row["figure"] == "latency" else "GB/s"
        value = predicted(row)
        error = round(100 * (value / float(row["measured"]) - 1))
        print(
            f"| `{row['machine']}` | {row['what']} | {row['measured']} {unit} "
            f"| {value:.1f} | {error:+}% |"
        )


if __name__ == "__main__":
    main()
