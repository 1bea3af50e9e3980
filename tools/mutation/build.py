"""Builds memspace once more, in a scratch folder, with every mutant compiled in."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sites import Mutant, with_mutants

ROOT = Path(__file__).resolve().parents[2]


def source_of(file: str) -> Path:
    """Kernels are only ever included by another file."""
    if file.endswith("-inl.h"):
        return ROOT / "backends/cpu/copy/kernels.cpp"
    return ROOT / ("backends/cuda/sim/kernels.cpp" if file.endswith(".cu") else file)


class BuildError(Exception):
    pass


class MutantBuild:
    """Reuses the commands and the other objects of an ordinary Ninja build."""

    def __init__(self, build: Path, scratch: Path, programs: Sequence[str]) -> None:
        self.build, self.scratch = build, scratch
        self.objects: list[str] = []
        self.run(["ninja", *programs])
        self.commands = self.run(["ninja", "-t", "commands", *programs]).splitlines()
        compiles = [shlex.split(line) for line in self.commands if line.endswith((".cpp", ".cxx"))]
        self.flags = {build / words[-1]: words[: words.index("-MD")] for words in compiles}
        scratch.mkdir(parents=True, exist_ok=True)

    def run(self, command: Sequence[str]) -> str:
        done = subprocess.run(command, cwd=self.build, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BuildError(done.stdout + done.stderr)
        return done.stdout

    def unit_of(self, file: str) -> Path | None:
        """What is compiled for the file: its source, or the unity file that includes that."""
        source = source_of(file)
        for unit in self.flags:
            if unit == source or f'#include "{source}"' in unit.read_text():
                return unit
        return None

    def add(self, unit: Path, mutants: list[Mutant]) -> list[Mutant]:
        """Compiles the unit. Returns the mutants that are left: some are not well typed."""
        files = {mutant.file for mutant in mutants}
        # A path from the root is looked up in the scratch folder first.
        text = unit.read_text().replace(f'#include "{ROOT}/', '#include "')
        source = self.scratch / ("unit" + str(unit).replace("/", "-"))
        if unit.is_relative_to(ROOT) and str(unit.relative_to(ROOT)) in files:
            text = f'#include "{unit.relative_to(ROOT)}"'
        source.write_text(text)
        command = [*self.flags[unit], "-iquote", str(self.scratch), "-O1", "-w", "-c", str(source)]
        command += ["-include", str(ROOT / "tools/mutation/switch.h"), "-o", f"{source}.o"]
        while mutants:
            own = {file: [mutant for mutant in mutants if mutant.file == file] for file in files}
            for file in files:
                copy = self.scratch / file
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(with_mutants((ROOT / file).read_bytes(), own[file]))
            try:
                self.run(command)
            except BuildError as error:
                wrong = {
                    nearest(own[file], int(line))
                    for file in files
                    for line in re.findall(re.escape(file) + r":(\d+):\d+: error", str(error))
                    if own[file]
                }
                if not wrong:
                    raise
                mutants = [mutant for mutant in mutants if mutant not in wrong]
            else:
                self.objects.append(f"{source}.o")
                return mutants
        return []

    def link(self, name: str) -> None:
        """Objects that come before the libraries take the place of their members."""
        parts = (part for line in self.commands for part in line.split("&&"))
        words = shlex.split(next(part for part in parts if f" -o {name} " in part))
        program = self.scratch / Path(name).name
        at = words.index("-o")
        self.run([*words[:at], *self.objects, "-o", str(program), *words[at + 2 :]])


def nearest(mutants: Sequence[Mutant], line: int) -> Mutant:
    """Of the mutants on one line, a swap of operands is the likeliest to be ill typed."""
    return min(mutants, key=lambda m: (abs(m.line - line), m.kind != "swapped operand"))
