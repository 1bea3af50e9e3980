"""`memspace exchange`: what each library makes of each other's arrays, as observed."""

import itertools
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from memspace import loading
from memspace.exchange import cells
from memspace.exchange.adapter import exchange_of
from memspace.exchange.cells import Json
from memspace.forking import ending_of, fork, leave

SECONDS_A_CELL = 60
BAD_INPUT, UNAVAILABLE = 2, 3
MARKS = {"shares": "share", "copies": "copy", "refused": "no", "wrong": "WRONG"}
MARKS |= {"crashes": "CRASH", "right": "right", "absent": "-"}
LEGEND = (
    "share, copy: the values are right; right: so they are, but no address tells which of the two\n"
    "no: refused; -: the producer has no such array, or the consumer's adapter no line for it"
)


class Log:
    """Records that outlive the process that wrote them."""

    def __init__(self, folder: str) -> None:
        self.file = Path(tempfile.mkstemp(dir=folder)[1])

    def add(self, record: Json) -> None:
        with self.file.open("a") as out:
            print(json.dumps(record), file=out)

    def records(self) -> list[Json]:
        return [json.loads(line) for line in self.file.read_text().splitlines()]


def in_a_child(work: Callable[[], object]) -> int:
    def child() -> int:
        work()
        return 0

    return os.waitstatus_to_exitcode(os.waitpid(fork(child), 0)[1])


def start(spec: str, log: Log) -> None:
    from memspace.base.session import Session

    try:
        adapter = loading.load(spec)()
        if not hasattr(adapter, "session"):
            raise LookupError("it writes no lines; make it a subclass of memspace.Adapter")
        log.add({"title": Session(adapter).greeting()["remarks"][0]})
    except Exception as error:  # noqa: BLE001
        log.add({"why": f"{type(error).__name__}: {error}"})


def probe(spec: str, folder: str) -> Json:
    """Its title, or why it cannot run."""
    log = Log(folder)
    status = in_a_child(lambda: start(spec, log))
    return next(iter(log.records()), {"why": f"as it started, it {ending_of(status)}"})


def observe_pair(pair: Sequence[str], log: Log) -> None:
    """After a crash, a new child goes on with the next cell."""
    make = exchange_of(pair)
    exec(make.imports, {})

    def go_on(done: int) -> None:
        session = make.session(make())  # type: ignore[misc]
        for number, cell in itertools.islice(enumerate(cells.of(session, pair)), done, None):
            signal.alarm(SECONDS_A_CELL)
            cell.observe(lambda record: log.add(record | {"number": number}))  # noqa: B023

    done = 0
    while status := in_a_child(lambda: go_on(done)):  # noqa: B023
        last = (log.records() or [{"number": -1}])[-1]
        if last["number"] < done or status == 1:
            leave(1)
        ending = "hung" if status == -signal.SIGALRM else ending_of(status)
        log.add(last | {"outcome": "crashes", "detail": f"the process {ending} {last['detail']}"})
        done = last["number"] + 1


def observe(specs: Sequence[str], folder: str) -> Iterator[Json]:
    for pair in itertools.combinations(specs, 2):
        log = Log(folder)
        if status := in_a_child(lambda: observe_pair(pair, log)):  # noqa: B023
            stop(BAD_INPUT, f"the process that ran {'+'.join(pair)} {ending_of(status)}")
        yield from {record.pop("number"): record for record in log.records()}.values()


def text_of(titles: Json, found: Sequence[Json]) -> str:
    lines, width = [], max(len(cell["via"]) for cell in found) + 2
    columns = [name.ljust(5) for name in cells.CASES]

    def row(name: str, marks: Sequence[str]) -> str:
        padded = (mark.ljust(len(column)) for mark, column in zip(marks, columns))
        return f"{name.ljust(width)} {' '.join(padded)}".rstrip()

    for pair, group in itertools.groupby(found, lambda cell: (cell["producer"], cell["consumer"])):
        of_pair = list(group)
        lines += [f"{titles[pair[0]]} to {titles[pair[1]]}", row("  via", columns)]
        for via, along in itertools.groupby(of_pair, lambda cell: cell["via"]):
            lines.append(row(f"  {via}", [MARKS[cell["outcome"]] for cell in along]))
        faults: dict[tuple[str, ...], list[str]] = {}
        for cell in filter(is_fault, of_pair):
            faults.setdefault((cell["via"], cell["side"], cell["detail"]), []).append(cell["array"])
        for (via, side, detail), arrays in faults.items():
            lines.append(f"  ! {via} ({', '.join(arrays)}): {detail}; the {side} is to blame")
        lines.append("")
    return "\n".join([*lines, LEGEND])


def is_fault(cell: Json) -> bool:
    return cell["outcome"] in ("wrong", "crashes")


def stop(status: int, why: str) -> NoReturn:
    print(why, file=sys.stderr)
    leave(status)


def main() -> NoReturn:
    """The arguments are `text` or `json`, then the adapters."""
    form, *named = sys.argv[1:]
    if named and len(set(named)) < 2:
        stop(BAD_INPUT, "an exchange needs two different adapters; name another, or none for all")
    # Whatever a library prints goes to standard error.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        specs = dict.fromkeys(named or [*loading.shipped(), *loading.added()])
        probes = {spec: probe(spec, folder) for spec in specs}
        titles = {spec: seen["title"] for spec, seen in probes.items() if "title" in seen}
        lacking = {spec: seen["why"] for spec, seen in probes.items() if "why" in seen}
        usable = len(titles) > 1 and not (named and lacking)
        found = list(observe(list(titles), folder)) if usable else []
    if not found:
        whys = "".join(f"\n{spec}: {why}" for spec, why in lacking.items())
        cure = "install the libraries, or name another interpreter with --python"
        stop(UNAVAILABLE, f"{sys.executable} cannot run the exchange; {cure}{whys}")
    whole = {"version": 1, "libraries": titles, "unavailable": lacking, "cells": found}
    text = text_of(titles, found) + (f"\ncannot run here: {', '.join(lacking)}" if lacking else "")
    print(json.dumps(whole, indent=2) if form == "json" else text, file=out, flush=True)
    leave(int(any(map(is_fault, found))))
