"""That docs/findings.md and the known files tell the truth about real runtimes."""

import re
import subprocess
import sys

import pytest

from findings import FINDINGS
from running import ROOT, answer, slow
from runtimes import EVERY, RUNTIMES

PAGE = (ROOT / "docs/findings.md").read_text()
SECTION = r"^### ([^\n]+)\n\nSeen on ([^\n]+)\.\n.*?```text\n(.*?)```\n\n```python\n(.*?)```"
SECTIONS = {title: parts for title, *parts in re.findall(SECTION, PAGE, re.S | re.M)}


def seen_on(finding):
    titles = SECTIONS[finding.title][0].split(", ") if finding.title in SECTIONS else []
    return [runtime for runtime in finding.runtimes if runtime.title in titles]


def exit_status(runtime, script):
    return subprocess.run([runtime.python, "-c", script], capture_output=True).returncode


def test_the_page_has_each_program_once_and_counts_them():
    programs = {title: parts[1] for title, parts in SECTIONS.items()}
    assert programs == {finding.title: finding.program for finding in FINDINGS}
    present = sum(finding.runtimes[-1] in seen_on(finding) for finding in FINDINGS)
    assert f"found {len(FINDINGS)} bugs in real runtimes, of which {present} are" in PAGE


@pytest.mark.parametrize("runtime", EVERY.values(), ids=EVERY)
def test_a_known_file_accepts_the_findings_of_the_page_and_no_others(runtime):
    reasons = {r.strip("\"'") for r in re.findall(r"reason: (.*)", runtime.known.read_text())}
    own = {f.title.strip("\"'") for f in FINDINGS if runtime in seen_on(f)}
    # A member's bug may show in a crossing, under another cause than it does alone.
    members = [RUNTIMES[name] for name in runtime.name.split("+")]
    theirs = {f.title.strip("\"'") for f in FINDINGS if set(members) & set(seen_on(f))}
    assert own <= reasons <= own | theirs


@pytest.mark.parametrize(
    ("runtime", "finding"), [r.case(f, name=f.file.stem) for f in FINDINGS for r in f.runtimes]
)
def test_a_program_fails_on_the_versions_that_the_page_names(runtime, finding):
    assert bool(finding.failure_on(runtime)) == (runtime in seen_on(finding))


@pytest.mark.parametrize(
    ("runtime", "finding"), [r.case(f, name=f.file.stem) for f in FINDINGS for r in seen_on(f)[-1:]]
)
def test_the_script_on_the_page_fails(runtime, finding):
    if runtime.backend == "pjrt":
        assert finding.script_on(runtime) == SECTIONS[finding.title][2]
    else:
        assert exit_status(runtime, SECTIONS[finding.title][2]) != 0


@slow
def test_every_finding_of_the_oldest_jax_has_a_script_and_one_passes_once_it_is_fixed(empty_folder):
    old, new = RUNTIMES["jax-0.5.2"], RUNTIMES["jax-0.10.2"]
    _, report = answer("check", *old.flags, "--cases", 600)
    scripts = {failure["cause"]: failure["script"] for failure in report["failures"]}
    assert len(scripts) >= 5
    assert [cause for cause, script in scripts.items() if exit_status(old, script) == 0] == []
    assert all(failure["script_reproduces"] for failure in report["failures"])
    assert exit_status(new, scripts["copy.fresh put mode=copy from=buffer same-space"]) == 0


def test_the_tool_writes_a_page_from_scripts(tmp_path):
    assert RUNTIMES["xla-cpu-pjrt-0.0.1"].flags
    tool = [sys.executable, "-B", ROOT / "tools/findings_page.py", "--only", "pjrt"]
    subprocess.run([*tool, "--page", tmp_path / "page.md"], check=True)
    sections = (tmp_path / "page.md").read_text().partition("\n## ")[2]
    assert sections.count("**xla-cpu-pjrt 0.0.1 still has it.**") == 4
    assert sections in PAGE
