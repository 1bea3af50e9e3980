"""Mutates the runtime and its drivers, or the judge, at random, and counts the mutants killed."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build import ROOT, BuildError, MutantBuild
from sites import Mutant, find_mutants
from subjects import SUBJECTS, Command, Subject

HARMLESS = Path(__file__).with_name("harmless.txt")
# A trial has hung once it takes so many times as long as with no mutant on, and a minute more.
SLOWDOWN_OF_A_HANG = 5


def draw_mutants(subject: Subject, count: int, seed: int) -> list[Mutant]:
    """A uniform sample, but that no two overlap."""
    files = sorted(path for pattern in subject.sources for path in ROOT.glob(pattern))
    files = [path for path in files if path.name not in subject.left_out]
    every = [m for p in files for m in find_mutants(str(p.relative_to(ROOT)), p.read_bytes())]
    every.sort(key=lambda mutant: hashlib.sha256(f"{seed} {mutant.name}".encode()).digest())
    drawn: list[Mutant] = []
    for new in every:
        overlaps = any(
            m.file == new.file and m.start < new.end and new.start < m.end for m in drawn
        )
        if len(drawn) < count and not overlaps:
            drawn.append(new)
    return sorted(drawn, key=lambda mutant: (mutant.file, mutant.start))


def show(mutant: Mutant, fate: str) -> None:
    print(f"{mutant.name} {fate} at {mutant.file}:{mutant.line}, {mutant.kind}")
    print(
        f"    - {mutant.before}" + (f"\n    + {mutant.after}" if mutant.after else ""), flush=True
    )


def passes(scratch: Path, command: Command, mutant: Mutant | None, limit: float | None) -> bool:
    environment = os.environ | ({"MEMSPACE_MUTANT": mutant.name} if mutant else {})
    with tempfile.TemporaryDirectory() as findings:
        try:
            done = subprocess.run(
                [scratch / command[0], *command[1:]],
                # The tests read files of the tree, and a campaign writes its own.
                cwd=findings if command[0] == "memspace" else ROOT,
                env=environment,
                capture_output=True,
                timeout=limit,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return False
    return done.returncode == 0


def build_mutants(drawn: list[Mutant], options: argparse.Namespace, scratch: Path) -> list[Mutant]:
    programs = SUBJECTS[options.of].programs
    build = MutantBuild(options.build.resolve(), scratch, programs)
    units: dict[Path, list[Mutant]] = {}
    for mutant in drawn:
        if unit := build.unit_of(mutant.file):
            units.setdefault(unit, []).append(mutant)
    print(f"compiling {len(units)} units", file=sys.stderr)
    with ThreadPoolExecutor(options.jobs) as pool:
        mutants = [m for compiled in pool.map(build.add, units, units.values()) for m in compiled]
    print(f"{len(mutants)} of {len(drawn)} mutants compile", flush=True)
    for program in programs:
        build.link(program)
    return mutants


def score(drawn: list[Mutant], options: argparse.Namespace, scratch: Path) -> None:
    mutants = build_mutants(drawn, options, scratch)
    tried = [mutant for mutant in mutants if not options.only or mutant.name in options.only]
    if not tried:
        sys.exit("mutate: no mutant is left to try; give names that --list prints")
    trials = {mutant: SUBJECTS[options.of].trials(mutant.file, options.cases) for mutant in tried}
    harmless = {line.split()[0] for line in HARMLESS.read_text().splitlines() if line}

    def limit_of(trial: Command) -> float:
        began = time.monotonic()
        if not passes(scratch, trial, None, None):
            sys.exit(f"mutate: `{' '.join(trial)}` fails with no mutant on; run it to see why")
        return SLOWDOWN_OF_A_HANG * (time.monotonic() - began) + 60

    def killer_of(mutant: Mutant) -> Command | None:
        return next((t for t in trials[mutant] if not passes(scratch, t, mutant, limits[t])), None)

    killed = set()
    with ThreadPoolExecutor(options.jobs) as pool:
        every = sorted({trial for some in trials.values() for trial in some})
        limits = dict(zip(every, pool.map(limit_of, every), strict=True))
        for mutant, killer in zip(tried, pool.map(killer_of, tried), strict=True):
            if killer:
                killed.add(mutant)
            if killer and mutant.name in harmless:
                show(mutant, f"is classed as harmless, but `{' '.join(killer)}` fails")
            elif not killer and mutant.name not in harmless:
                show(mutant, "survived")
    matter = {mutant for mutant in tried if mutant.name not in harmless}
    print(f"{len(killed)} of {len(tried)} killed")
    print(f"{len(killed & matter)} of the {len(matter)} that {HARMLESS.name} does not list")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/mutate",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--of", choices=SUBJECTS, default="runtime", help="what to mutate")
    parser.add_argument("--list", action="store_true", help="print the draw, and run nothing")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a Ninja build folder")
    parser.add_argument("--mutants", type=int, default=100, help="how many to draw")
    parser.add_argument("--seed", type=int, default=2, help="of the draw")
    parser.add_argument("--cases", type=int, default=20000, help="at most, in each campaign")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at a time")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="try just these of the draw")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build here, and leave it")
    options = parser.parse_args()
    drawn = draw_mutants(SUBJECTS[options.of], options.mutants, options.seed)
    if options.list:
        for mutant in drawn:
            show(mutant, "is")
        return
    if not (options.build / "build.ninja").is_file():
        parser.error(f"{options.build} is no Ninja build; run tools/demo first")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            score(drawn, options, (options.keep or Path(scratch)).resolve())
    except BuildError as error:
        sys.exit(f"mutate: the build failed:\n{error}")


if __name__ == "__main__":
    main()
