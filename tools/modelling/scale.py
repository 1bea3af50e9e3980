#!/usr/bin/env python3
"""Measures large machines, long programs and many transfers at once, the last beside SimGrid."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEMSPACE = os.environ.get("MEMSPACE", str(ROOT / "build/memspace"))
CASES = ROOT / "tools/tests/modelling"
ENGINE = Path(MEMSPACE).with_name("memspace-all-to-all-bench")
CONCURRENT = 5_000  # SimGrid's time grows with the square of this

TORUS = """\
devices: [{{name: tpu$i, count: {chips}, kind: tpu}}]
spaces: [{{name: hbm$i, count: {chips}, kind: device, forwards: true, devices: [tpu$i]}}]
links: [{{torus: [hbm*], shape: [{x}, {y}, {z}], bandwidth: 45 GB/s, latency: 1 us}}]
"""

# Ten ops a round. Two GPUs upload at once, and contend for the host's memory.
PROGRAM = """\
param rounds = 1
stored = alloc u8[80000000000] pinned0
p = queue gpu0
q = queue gpu1
repeat i in rounds
  a[i] = put stored hbm0 queue=p
  b[i] = put stored hbm1 queue=q
  busy p 20ms a[i]
  done[i] = record p
  wait q done[i]
  copy a[i] b[i] queue=q
  free a[i]
  free b[i]
  free done[i]
  sync q
end
"""


def measure(what: str, *arguments: str | Path) -> None:
    measure_command(what, [MEMSPACE, *arguments])


def measure_command(what: str, command: list[str | Path], given: Path = Path(os.devnull)) -> None:
    start = time.perf_counter()
    with given.open() as text:
        child = subprocess.Popen(command, stdin=text, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{what}: the command failed")
    print(
        f"{what}: {usage.ru_utime + usage.ru_stime:.3f} s of CPU, "
        f"{time.perf_counter() - start:.3f} s elapsed, {usage.ru_maxrss * 1024 / 1e6:.0f} MB"
    )


def measure_simgrid(file: Path) -> None:
    """On the flows of concurrent.prog, over the links and spaces of dgx-h100."""
    rates = {f"link{g}": 63e9 for g in range(8)} | {f"hbm{g}": 3350e9 for g in range(8)}
    flows = [
        {"bytes": 10**6 + i, "uses": [f"ram{i % 8 // 4}", f"link{i % 8}", f"hbm{i % 8}"]}
        for i in range(CONCURRENT)
    ]
    bandwidths = rates | {"ram0": 307e9, "ram1": 307e9}
    file.write_text(json.dumps([{"bandwidths": bandwidths, "flows": flows}]))
    peer: list[str | Path] = [sys.executable, ROOT / "tools/tests/simgrid_flows.py", "--at-once"]
    measure_command(f"SimGrid, {CONCURRENT} concurrent copies", peer, file)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input")
        for x, y, z in [(8, 7, 7), (16, 16, 16)]:
            file.write_text(TORUS.format(chips=x * y * z, x=x, y=y, z=z))
            farthest = (x // 2 * y + y // 2) * z + z // 2
            measure(f"torus of {x * y * z} chips", "topo", "route", file, "hbm0", f"hbm{farthest}")
        file.write_text(PROGRAM)
        for ops in [100_000, 1_000_000]:
            measure(
                f"{ops} ops", "simulate", file, "--topology=dgx-h100", f"--set=rounds={ops // 10}"
            )
        for case, setting in [
            ("small_copies", "n=100000"),
            ("paged_kv", "blocks=100000"),
            ("concurrent", "n=100000"),
            ("concurrent", f"n={CONCURRENT}"),
        ]:
            flags = ["--topology=dgx-h100", f"--set={setting}"]
            measure(f"{case}, {setting}", "simulate", CASES / f"{case}.prog", *flags)
        all_to_all = ROOT / "configs/schedules/all-to-all.prog"
        measure("all-to-all on 512 GPUs", "simulate", all_to_all, "--set=nodes=64")
        if ENGINE.exists():
            measure_command("the same in the engine alone", [ENGINE, "dgx-h100-pod"])
            measure_command("with parts of random sizes", [ENGINE, "dgx-h100-pod", "uneven"])
        else:
            print(f"For the engine alone, build the target {ENGINE.name}.")
        measure_simgrid(file)


if __name__ == "__main__":
    main()
