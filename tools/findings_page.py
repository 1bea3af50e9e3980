#!/usr/bin/python3
"""Writes docs/findings.md, by running each program of configs/findings on each version of its
library. It needs `tools/setup/runtimes --full`."""

import argparse
import re
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent / "tests"))
from findings import FINDINGS, FOLDER
from running import ROOT

OPENING = """\
# Findings

memspace has found {count} bugs in real runtimes, of which {present} are in the newest release that
it checks. A finding is a crash, a silently wrong value, or a broken promise of the library's own
documentation. A bug counts once, however many causes and versions show it. All ran on the CPU.

`tools/findings_page.py` writes this page from the programs in `configs/findings`. It runs each on
every [version](runtimes.md#results) of its library, and takes the script that memspace writes on
the newest one that has the bug. Each script failed when it was run there. Which causes are one bug
is model-labelled.

| Library | Newest release | Bugs | Still in it |
|---|---|---|---|
"""


@dataclass
class Entry:
    finding: Any
    seen_on: list[Any]
    rule: str
    script: str

    @property
    def newest(self) -> Any:
        return self.finding.runtimes[-1]

    @property
    def present(self) -> bool:
        return self.newest in self.seen_on


def entry_for(finding: Any) -> Entry:
    failures = {runtime: finding.failure_on(runtime) for runtime in finding.runtimes}
    seen_on = [runtime for runtime, failure in failures.items() if failure]
    assert seen_on, f"{finding.file}: no known file gives its title to a failure of this program"
    return Entry(finding, seen_on, failures[seen_on[-1]]["rule"], finding.script_on(seen_on[-1]))


def section(entry: Entry) -> str:
    state = "still has it" if entry.present else "does not have it"
    words = f"Breaks `{entry.rule}`. {entry.finding.words}"
    return (
        f"### {entry.finding.title}\n\n"
        f"Seen on {', '.join(runtime.title for runtime in entry.seen_on)}.\n"
        f"**{entry.newest.title} {state}.**\n{textwrap.fill(words, 100)}\n\n"
        f"```text\n{entry.finding.program}```\n\n"
        # The section says what the script's heading does.
        f"```python\n{re.sub(r'^(#.*[^#])+', '', entry.script).lstrip()}```\n\n"
    )


def page(entries: list[Entry]) -> str:
    by_library: dict[Any, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: not entry.present):
        by_library.setdefault(entry.newest, []).append(entry)
    table, sections = "", ""
    for newest, found in sorted(by_library.items(), key=lambda item: -len(item[1])):
        library, _, release = newest.title.rpartition(" ")
        present = sum(entry.present for entry in found)
        anchor = library.lower().replace("+", "")
        table += f"| [{library}](#{anchor}) | {release} | {len(found)} | {present} |\n"
        sections += f"## {library}\n\n"
        if newest.backend == "pjrt":
            start = (FOLDER / "pjrt/start.txt").read_text()
            sections += "A plugin has no adapter, so these scripts are kept beside the programs. "
            sections += f"Each follows this start:\n\n```python\n{start}```\n\n"
        sections += "".join(map(section, found))
    present = sum(entry.present for entry in entries)
    return OPENING.format(count=len(entries), present=present) + table + "\n" + sections[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", type=Path, default=ROOT / "docs/findings.md", help="to write")
    parser.add_argument("--only", default="", help="the one folder of configs/findings to take")
    arguments = parser.parse_args()
    chosen = [finding for finding in FINDINGS if arguments.only in ("", finding.file.parent.name)]
    try:
        with ThreadPoolExecutor(2) as pool:
            entries = list(pool.map(entry_for, chosen))
    except (pytest.skip.Exception, AssertionError) as error:
        sys.exit(f"{arguments.page} is not written: {error}")
    arguments.page.write_text(page(entries))


if __name__ == "__main__":
    main()
