"""Measures `memspace check` against the Hypothesis peer, and its memory. Needs an idle machine.

This Python needs hypothesis and numpy.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
SMALL = ["--max-elements", "16"]
KNOWN = Path(__file__).resolve().parents[2] / "configs/known/numpy-2.4.yaml"
NUMPY = ["--backend", "numpy", "--python", sys.executable, "--known", str(KNOWN)]
RUNS = {
    "cpu, arrays of 16 elements": ["--backend", "cpu", "--cases", "20000", *SMALL],
    "cpu, default generator": ["--backend", "cpu", "--cases", "10000"],
    "cuda-sim, arrays of 16 elements": ["--backend", "cuda-sim", "--cases", "10000", *SMALL],
    "numpy, arrays of 16 elements": [*NUMPY, "--cases", "1000", *SMALL],
}


def output_and_peak(command: list[str]) -> tuple[str, float]:
    """What the command prints, and the most megabytes that any one of its processes held."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as process,
    ):
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return output, usage.ru_maxrss * 1024 / 1e6


def check(memspace: str, flags: list[str], jobs: int = 1) -> tuple[float, float]:
    """Ops a second, and peak megabytes."""
    output, peak = output_and_peak([memspace, "check", "--json", "--jobs", str(jobs), *flags])
    report = json.loads(output)
    return report["ops"] / report["seconds"], peak


def peer() -> float:
    script = Path(__file__).resolve().with_name("hypothesis_peer.py")
    return float(output_and_peak([sys.executable, str(script)])[0])


def one_round(memspace: str) -> dict[str, float]:
    steps = peer()
    rates = {name: check(memspace, flags)[0] for name, flags in RUNS.items()}
    two_jobs = check(memspace, ["--backend", "cpu", "--cases", "20000"], jobs=2)[0]
    return {
        "the peer, steps a second": steps,
        **{f"{name}, times the peer": rate / steps for name, rate in rates.items()},
        "two jobs, times one": two_jobs / rates["cpu, default generator"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memspace", nargs="?", type=Path, default=Path("build/memspace"))
    parser.add_argument("--memory", action="store_true", help="measure that, and not the rates")
    options = parser.parse_args()
    memspace = str(options.memspace.resolve())
    if options.memory:
        for cases in [200_000, 2_000_000]:
            peak = check(memspace, ["--backend", "cpu", "--cases", str(cases), *SMALL])[1]
            print(f"{peak:9.2f}  megabytes over {cases} cases", flush=True)
        return
    rounds = [one_round(memspace) for _ in range(ROUNDS)]
    for name in rounds[0]:
        print(f"{statistics.median(figures[name] for figures in rounds):9.2f}  {name}")


if __name__ == "__main__":
    main()
