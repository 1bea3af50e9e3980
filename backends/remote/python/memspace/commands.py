"""Runs the program, and reads its reports."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from memspace.reports import Report

AnyPath = str | os.PathLike[str]
Duration = str | float  # "10s", "5min", or seconds

BAD_INPUT, UNAVAILABLE = 2, 3


class Error(Exception):
    """memspace ended without a report."""


class InputError(Error):
    """An argument or a file is wrong, or an adapter has a bug."""


class Unavailable(Error):
    """The backend cannot run here."""


def program() -> Path:
    """The program that belongs with this package."""
    package = Path(__file__).resolve().parent
    if chosen := os.environ.get("MEMSPACE_PROGRAM"):
        places = [Path(chosen).absolute()]
    else:
        # A wheel holds it. An installation and a checkout each have the package four folders down.
        root = (package / "../../../..").resolve()
        places = [package / "bin/memspace", root / "bin/memspace", root / "build/memspace"]
        if (package / "share").exists():
            del places[1:]  # beside a wheel, bin/memspace may be the command that calls this
    for place in places:
        if place.is_file() and os.access(place, os.X_OK):
            return place
    raise Unavailable(
        f"there is no program at {' or '.join(map(str, places))}; "
        "install memspace again, or name the program with MEMSPACE_PROGRAM"
    )


def environment() -> dict[str, str]:
    """Adapters run in this interpreter, unless the user has named another."""
    return {**os.environ, "MEMSPACE_PYTHON": os.environ.get("MEMSPACE_PYTHON") or sys.executable}


def ask(*words: str, cwd: AnyPath | None = None) -> tuple[dict[str, Any], str | None]:
    """What a command prints with --json, and its complaint if it ended without a verdict."""
    done = subprocess.run(
        [program(), words[0], "--json", *words[1:]],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment(),
        cwd=cwd,
        check=False,
    )
    complaint = done.stderr.strip() or f"memspace ended with status {done.returncode}"
    try:
        answer = json.loads(done.stdout)
    except ValueError:
        kind = {BAD_INPUT: InputError, UNAVAILABLE: Unavailable}.get(done.returncode, Error)
        raise kind(complaint.removeprefix("memspace: ")) from None
    if done.returncode == 0 or answer.get("failures"):
        sys.stderr.write(done.stderr)
        return answer, None
    return answer, complaint.removeprefix("memspace: ")


def report_of(*words: str, cwd: AnyPath | None = None) -> Report:
    return Report.from_json(*ask(*words, cwd=cwd))


def flags_of(**options: object) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is True:
                words.append(flag)
            elif item is not None and item is not False:
                words += [flag, os.fspath(item) if isinstance(item, os.PathLike) else str(item)]
    return words


def timed(duration: Duration | None) -> str | None:
    return duration if duration is None or isinstance(duration, str) else f"{duration}s"


def listed(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def check(
    backend: AnyPath | None = None,
    *,
    time: Duration | None = None,
    cases: int | None = None,
    seed: int | None = None,
    topology: AnyPath | None = None,
    known: AnyPath | None = None,
    out: AnyPath | None = None,
    jobs: int | None = None,
    max_elements: int | None = None,
    fail_fast: bool = False,
    shrink_time: Duration | None = None,
    faults: Iterable[str] = (),
    capabilities: AnyPath | None = None,
    python: AnyPath | None = None,
    flags: Iterable[str] = (),
) -> Report:
    """Runs a campaign, as `memspace check` does. `flags` are further words of that command.

    Raises InputError or Unavailable if there is no report.
    """
    words = flags_of(
        backend=backend,
        time=timed(time),
        cases=cases,
        seed=seed,
        topology=topology,
        known=known,
        out=out,
        jobs=jobs,
        max_elements=max_elements,
        fail_fast=fail_fast,
        shrink_time=timed(shrink_time),
        fault=listed(faults),
        capabilities=capabilities,
        python=python,
    )
    return report_of("check", *words, *listed(flags))


def run(
    program: AnyPath,
    backend: AnyPath | None = None,
    *,
    topology: AnyPath | None = None,
    parameters: Mapping[str, int] | None = None,
    known: AnyPath | None = None,
    faults: Iterable[str] = (),
    capabilities: AnyPath | None = None,
    python: AnyPath | None = None,
    flags: Iterable[str] = (),
) -> Report:
    """Runs the program in a file, such as a saved failure, as `memspace run` does.

    Raises InputError or Unavailable if there is no report.
    """
    words = flags_of(
        backend=backend,
        topology=topology,
        set=[f"{name}={value}" for name, value in (parameters or {}).items()],
        known=known,
        fault=listed(faults),
        capabilities=capabilities,
        python=python,
    )
    file = os.fspath(program)
    return report_of("run", f"./{file}" if file.startswith("-") else file, *words, *listed(flags))
