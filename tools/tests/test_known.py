"""Known entries that are narrowed, and the flag that writes them."""

from pathlib import Path

import pytest

from running import answer, memspace
from toys import run_on_toy, toy_env, toy_flags

pytestmark = pytest.mark.usefixtures("empty_folder")

PROGRAM = "h = host f32[3]; x = put h ram mode=copy via=clone"
CAMPAIGN = ["--cases", 150, "--max-elements", 8, "--shrink-time", "1s"]


def known(*lines):
    entry = "".join(f"    {line}\n" for line in lines)
    Path("known.yaml").write_text(
        f"known:\n  - cause: copy.anywhere put\n{entry}    reason: Old.\n"
    )
    return ["--known", "known.yaml"]


@pytest.mark.parametrize(
    ("line", "accepts"),
    [
        ("message: not today", True),
        ("message: 'ValueError: not * 3 elements'", True),
        ("message: elements * today", False),
        ("message: [out of stock, today]", True),
        ("via: Clone", True),
        ("via: [array]", False),
        ("type: [s32, F32]", True),
        ("type: s32", False),
        ("version: 1.2", True),
        ("version: 1.20", False),
        ("version: '>=1.2.3, <2'", True),
        ("version: '>1.2'", False),
        ("version: ['<1', '<=1.2']", True),
    ],
)
def test_an_entry_accepts_only_what_fits(line, accepts):
    status, report = run_on_toy(PROGRAM, "refuses", *known(line))
    assert (status, len(report["known_failures"])) == ((0, 1) if accepts else (1, 0))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("type: f33", "did you mean 'f3"),
        ("version: newest", "no range of versions"),
        ("version: '>=1,'", "no range of versions"),
        ("via: a b", "no name of a spelling"),
        ("message: '*'", "is empty"),
        ("message:", "is empty"),
        ("type: []", "is empty"),
        ("message: {ValueError: no}", "quote words that have a colon"),
        ("mesage: no", "did you mean 'message'"),
    ],
)
def test_a_bad_narrowing_is_named_with_its_line(line, words):
    done = memspace("check", "--backend", "cpu", *known(line))
    assert done.returncode == 2
    assert "known.yaml:3" in done.stderr and words in done.stderr, done.stderr


def test_an_entry_for_a_version_accepts_nothing_where_none_is_told():
    Path("known.yaml").write_text("known:\n- {cause: copy.fresh, version: '>0', reason: Old.}\n")
    flags = ["--fault", "same-space-copy-aliases", "--known", "known.yaml", "--fail-fast"]
    status, report = answer("check", "--backend", "cpu", *flags)
    assert (status, report["known"]) == (1, [])


@pytest.mark.parametrize("line", ["message: not today", "type: f32"])
def test_a_narrow_entry_hides_no_other_bug_of_its_cause(line):
    env = toy_env("refuses-f32 rejects-s32")
    status, report = answer("check", *toy_flags(), *CAMPAIGN, *known(line), env=env)
    accepted = {failure["cause"] for failure in report["known_failures"]}
    others = [failure for failure in report["failures"] if failure["cause"] in accepted]
    assert (status, report["known"][0]["seen"]) == (1, True)
    assert others and all("out of stock" in failure["message"] for failure in others)


def test_the_flag_writes_entries_that_accept_the_run_and_no_other_bug():
    Path("known.yaml").write_text("# Mine.\nknown:\n- cause: life.held\n  reason: Kept.")
    flags = [*toy_flags(), *CAMPAIGN]
    env = toy_env("refuses-f32")
    assert memspace("check", *flags, "--write-known", "known.yaml", env=env).returncode == 1
    text = Path("known.yaml").read_text()
    assert text.startswith("# Mine.\nknown:\n- cause: life.held\n  reason: Kept.\n- cause: ")
    assert all(words in text for words in ('type: "f32"', 'version: "1.2.3"', "with * elements"))

    flags += ["--known", "known.yaml"]
    again = memspace("check", *flags, "--write-known", "known.yaml", env=env)
    assert (again.returncode, "needs no new entry" in again.stderr) == (0, True)
    assert Path("known.yaml").read_text() == text
    assert memspace("check", *flags, "--fail-fast", env=toy_env("rejects-s32")).returncode == 1
    newer = env | {"TOY_VERSION": "1.3"}
    assert memspace("check", *flags, "--fail-fast", env=newer).returncode == 1


def test_the_flag_works_for_a_backend_without_spellings():
    flags = ["--backend", "cpu", "--fault", "same-space-copy-aliases", "--cases", 300]
    assert memspace("check", *flags, "--write-known", "new.yaml").returncode == 1
    assert memspace("check", *flags, "--known", "new.yaml").returncode == 0


@pytest.mark.parametrize("text", ["devices: []\n", "known: []\n", "known:\nversion: 1\n"])
def test_a_file_that_takes_no_more_entries_is_left_as_it_is(text):
    Path("other.yaml").write_text(text)
    flags = ["--backend", "cpu", "--fault", "same-space-copy-aliases", "--fail-fast"]
    done = memspace("check", *flags, "--write-known", "other.yaml")
    assert (done.returncode, Path("other.yaml").read_text()) == (2, text)
    assert "other.yaml" in done.stderr
