#!/usr/bin/python3
"""Writes the Results table of docs/runtimes.md from one campaign's JSON report for each library.

A report that the folder lacks is made first, by a campaign with the runtime's known file.
"""

import argparse
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent / "tests"))
from running import ROOT, memspace
from runtimes import NEWEST

Report = dict[str, Any]
# From the table's heading to the end of the paragraph after the table.
SECTION = re.compile(r"^\| Rule \|.*?\n\n.*?\n\n", re.MULTILINE | re.DOTALL)


def cell(report: Report, rule: str) -> str:
    if any(failure["rule"] == rule for failure in report["known_failures"]):
        return "**breaks**"
    return "holds" if rule in report["rules"] and report["rules"][rule]["exercised"] else ""


def section(reports: dict[str, Report]) -> str:
    """`reports` are by the title of their column."""
    rules = dict.fromkeys(rule for report in reports.values() for rule in report["rules"])
    cells = {f"`{rule}`": [cell(report, rule) for report in reports.values()] for rule in rules}
    rows = [["Rule", *reports], *([rule, *row] for rule, row in cells.items() if any(row))]
    rows.append(["Cases", *(f"{report['cases']:,}" for report in reports.values())])
    rows.append(["Seconds", *(f"{report['seconds']:,.0f}" for report in reports.values())])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    gaps = [rule for rule, row in cells.items() if not any(row)]
    listed = " or ".join(filter(None, [", ".join(gaps[:-1]), *gaps[-1:]]))
    words = f"None of them exercises {listed}." if gaps else "Together they exercise every rule."
    return "\n".join(lines) + "\n\n" + textwrap.fill(words, 100) + "\n\n"


def run_campaign(runtime: Any, time: str, file: Path) -> None:
    print(f"checking {runtime.title} for {time}", file=sys.stderr)
    try:
        flags = [*runtime.campaign_flags, "--known", runtime.known]
        done = memspace("check", *flags, "--time", time, "--json")
    except pytest.skip.Exception as lack:
        sys.exit(f"{runtime.title}: {lack}")
    if not done.stdout:
        sys.exit(f"{runtime.title}: {done.stderr}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(done.stdout)


def read_report(file: Path) -> Report:
    try:
        report: Report = json.loads(file.read_text())
        section({"": report})
        passed = report["passed"]
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"{file}: not a report of `memspace check --json` ({error!r}); delete it")
    if not passed:
        sys.exit(f"{file}: the campaign did not pass; account for its failures, and delete it")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the reports, such as numpy-2.5.json")
    parser.add_argument("--time", default="5min", help="of each campaign (default: %(default)s)")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/runtimes.md", help="to rewrite")
    arguments = parser.parse_args()
    page = arguments.page.read_text() if arguments.page.is_file() else ""
    if not SECTION.search(page):
        sys.exit(f"{arguments.page}: no table starts with `| Rule |`; name a page that has one")
    reports = {}
    for runtime in NEWEST:
        file = arguments.folder / f"{runtime.name}.json"
        if not file.exists():
            run_campaign(runtime, arguments.time, file)
        reports[runtime.title] = read_report(file)
    page = arguments.page.read_text()  # it may have been edited while the campaigns ran
    arguments.page.write_text(SECTION.sub(lambda _: section(reports), page, count=1))


if __name__ == "__main__":
    main()
