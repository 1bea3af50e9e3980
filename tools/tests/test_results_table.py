"""The command that writes the Results table of docs/runtimes.md."""

import json
import subprocess
import sys

import pytest

from running import ROOT
from runtimes import NEWEST as COLUMNS
from runtimes import RUNTIMES

PAGE = "Before.\n\n| Rule | Old |\n|---|---|\n| `a.b` | holds |\n\nNone of\nthem.\n\n## After\n"
FIRST, *OTHERS = COLUMNS
SMALLEST = RUNTIMES["xla-cpu-pjrt-0.0.1"]


def report(known=(), passed=True, **counts):
    return {
        "rules": {rule: {"exercised": counts.get(rule, 0)} for rule in "abcde"},
        "known_failures": [{"rule": rule} for rule in known],
        "cases": 12345,
        "seconds": 300.2,
        "passed": passed,
    }


@pytest.fixture
def write_table(tmp_path):
    def run(first_report, *flags, without=None):
        (tmp_path / "page.md").write_text(PAGE)
        for runtime in OTHERS:
            (tmp_path / f"{runtime.name}.json").write_text(json.dumps(report(a=1)))
        (tmp_path / f"{FIRST.name}.json").write_text(json.dumps(first_report))
        if without:
            (tmp_path / f"{without.name}.json").unlink()
        command = [ROOT / "tools/results_table.py", tmp_path, "--page", tmp_path / "page.md"]
        done = subprocess.run(
            [sys.executable, "-B", *command, *flags], capture_output=True, text=True
        )
        return done, (tmp_path / "page.md").read_text()

    return run


def test_it_has_a_row_for_each_rule_that_some_runtime_exercised(write_table):
    done, page = write_table(report(known="a", a=5, c=1))
    assert done.returncode == 0, done.stderr
    assert page.splitlines() == [
        "Before.",
        "",
        "| Rule |" + "".join(f" {runtime.title} |" for runtime in COLUMNS),
        "|---|" + "---|" * len(COLUMNS),
        "| `a` | **breaks** |" + " holds |" * len(OTHERS),
        "| `c` | holds |" + "  |" * len(OTHERS),
        "| Cases |" + " 12,345 |" * len(COLUMNS),
        "| Seconds |" + " 300 |" * len(COLUMNS),
        "",
        "None of them exercises `b`, `d` or `e`.",
        "",
        "## After",
    ]


@pytest.mark.parametrize("bad", [report(passed=False), {"rules": {}}, []])
def test_a_failed_or_damaged_report_is_named_and_nothing_is_written(write_table, bad):
    done, page = write_table(bad)
    assert (done.returncode, page) == (1, PAGE)
    assert f"{FIRST.name}.json" in done.stderr


def test_it_runs_the_campaign_whose_report_is_missing(write_table):
    assert SMALLEST.flags
    done, page = write_table(report(), "--time", "1s", without=SMALLEST)
    assert done.returncode == 0, done.stderr
    (row,) = (line for line in page.splitlines() if line.startswith("| `copy.values` |"))
    assert row.split("|")[2 + COLUMNS.index(SMALLEST)] == " holds "
