"""Saved failures, shards' reports and JUnit files say what happened, and no more."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from proxied import FAULT, FEW, UPLOAD, accepting, answer, proxy, write
from running import memspace

CPU = ["--backend", "cpu"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("fill x 7  # <- to blame\nread x\n", 2),
        ("fill x 7  # <- to blame\r\nread x\r\n", 2),
        ("y = put x ram  # <- to blame\nfill y 7  # <- shows it\n", 2),
        ("fill x 7  # <- to blame\nexpect refused\n", 0),
        ("free x\nread x  # <- to blame\n", 0),
        ("fill x 7\nread x  # <- to blame\n", 0),
    ],
)
def test_a_saved_failure_passes_only_if_its_marked_ops_are_put_to_the_test(lines, status):
    saved = write("out/saved.prog", UPLOAD + lines)
    backend = ["--backend", proxy("has_no_fill")]
    for words in (["run", saved], ["check", *FEW, "--out", "out"]):
        done = memspace(*words, *backend)
        assert (done.returncode, "out/saved.prog:" in done.stderr) == (status, status == 2)


@pytest.mark.parametrize(
    "text", ["", "topology two-cpus\n# nothing\n", "topology two-cpus\nx = oops\n"]
)
def test_a_saved_program_that_cannot_run_stops_the_campaign_and_hides_no_failure(text):
    write("out/b.prog", text)
    done = memspace("check", *CPU, *FEW, "--out", "out", "--topology", "two-cpus")
    assert (done.returncode, "out/b.prog" in done.stderr) == (2, True)
    write("out/a.prog", "x = alloc u8[1] mem0\ny = put x mem0\n")
    status, report = answer("check", *FAULT, *FEW, "--out", "out", "--topology", "two-cpus")
    assert (status, "out/b.prog" in report["stopped"]) == (1, True)
    assert memspace(*shlex.split(report["failures"][0]["replay"])[1:]).returncode == 1


def test_campaigns_without_out_keep_each_others_files_and_leave_no_others():
    flags = [*FAULT, "--cases", 300, "--jobs", 2]
    failures = [answer("check", *flags, "--seed", seed)[1]["failures"][0] for seed in (1, 2, 1)]
    for failure in failures:
        assert Path(failure["file"]).read_text() == failure["program"]
    assert failures[0]["file"] == failures[2]["file"]
    assert {str(file) for file in Path("memspace-failures").iterdir()} == {
        f["file"] for f in failures
    }


def shards(*flags_of_each, cases=100):
    count = len(flags_of_each)
    return [
        write(
            f"{i}.json",
            memspace("check", *flags, "--cases", cases, "--shard", f"{i}/{count}", "--json").stdout,
        )
        for i, flags in enumerate(flags_of_each)
    ]


def test_merge_does_not_pass_a_shard_that_checked_nothing():
    done = memspace("merge", *shards(CPU, CPU, cases=1))
    assert (done.returncode, ".json: this shard checked nothing" in done.stderr) == (2, True)


def test_merge_refuses_shards_that_differ_in_a_flag_or_in_what_the_backend_declares():
    assert memspace("merge", *shards(CPU, [*CPU, "--op-timeout", "9s"])).returncode == 2
    assert (
        memspace("merge", *shards(CPU, [*CPU, "--known", accepting("life.dead")])).returncode == 2
    )
    backend = ["--backend", "exec:bash backend.sh", "--max-elements", 8, "--cases", 20, "--json"]
    for index, quirk in enumerate(["sound", "has_no_fill"]):
        write("backend.sh", proxy(quirk).replace("exec:", "exec ", 1))
        write(f"{index}.json", memspace("check", *backend, "--shard", f"{index}/2").stdout)
    done = memspace("merge", "0.json", "1.json")
    assert (done.returncode, "declares" in done.stderr) == (2, True)


def test_merge_refuses_a_report_in_which_any_value_is_of_the_wrong_type():
    files = shards(FAULT, FAULT, cases=300)
    report = json.loads(Path(files[1]).read_text())
    failure = report["failures"][0]
    damaged = [report | {key: -1} for key in report]
    damaged += [report | {"failures": [failure | {key: -1}]} for key in failure]
    damaged += [report | change for change in ({"failures": []}, {"passed": True}, {"rules": {}})]
    damaged += [report | {"failures": [], "known_failures": [failure | {"reason": "x"}]}, [], 7]
    cut = {"two_steps": {"sketch": "012"}}
    damaged += [report | {"situations": report["situations"] | cut}]
    for wrong in damaged:
        done = memspace("merge", files[0], write(files[1], json.dumps(wrong)))
        assert (done.returncode, files[1] in done.stderr) == (2, True), wrong


def test_merge_believes_a_shard_that_says_that_it_did_not_pass():
    files = shards(CPU, CPU)
    write(files[1], json.dumps(json.loads(Path(files[1]).read_text()) | {"passed": False}))
    assert memspace("merge", *files).returncode == 2


def test_reports_of_the_first_release_still_merge():
    files = sorted((Path(__file__).parent / "level1").glob("shard-*.json"))
    status, report = answer("merge", *files)
    assert (status, report["cases"], report["failures"][0]["rule"]) == (1, 300, "copy.fresh")
    assert "situations" not in report
    assert "Chains of" not in memspace("merge", *files).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["check", "--cases", "many"],
        ["check", "--no-such-flag"],
        ["run", "absent.prog"],
        ["merge", "absent.json"],
    ],
)
@pytest.mark.parametrize("flag", [["--junit", "report.xml"], ["--junit=report.xml"]])
def test_no_junit_of_an_earlier_run_is_left_but_any_other_file_is(words, flag):
    assert memspace("check", *CPU, *FEW, *flag).returncode == 0
    assert (memspace(*words, *flag).returncode, Path("report.xml").exists()) == (2, False)
    write("report.xml", "my notes")
    assert (memspace(*words, *flag).returncode, Path("report.xml").read_text()) == (2, "my notes")


def test_junit_is_well_formed_whatever_a_reason_or_a_command_holds():
    write("known.yaml", 'known: [{cause: copy.fresh, reason: "a \\x01 \\uFFFF ]]> <b"}]\n')
    memspace("check", *FAULT, "--cases", 200, "--known", "known.yaml", "--junit", "a.xml")
    assert any(
        "]]> <b" in skip.get("message") for skip in ElementTree.parse("a.xml").iter("skipped")
    )
    memspace("check", "--backend", proxy("sound", "\x1b\ufffe"), *FEW, "--junit", "b.xml")
    assert ElementTree.parse("b.xml").findall(".//testcase")


def test_junit_is_written_through_a_link_each_time():
    Path("link.xml").symlink_to("real.xml")
    for _ in range(2):
        assert memspace("check", "--backend", "cpu", *FEW, "--junit", "link.xml").returncode == 0
        assert Path("link.xml").is_symlink() and Path("real.xml").exists()


@pytest.mark.parametrize("change", [{"cases": 3}, {"flags": None, "backend_digest": None}], ids=str)
def test_merge_refuses_a_shard_that_is_short_or_does_not_say_what_it_ran(change):
    for index in range(2):
        _, report = answer("check", "--backend", "cpu", "--cases", 201, "--shard", f"{index}/2")
        write(f"{index}.json", json.dumps(report))
    assert memspace("merge", "0.json", "1.json").returncode == 0
    write("1.json", json.dumps(report | change))
    assert memspace("merge", "0.json", "1.json").returncode == 2


def test_a_report_never_names_a_file_that_another_campaign_saved_only_for_now():
    theirs = write("out/a.0123abcd.prog", f"topology two-cpus\n{UPLOAD}y = put x ram\n")
    _, report = answer("check", *FAULT, "--cases", 1, "--max-elements", 1, "--out", "out")
    Path(theirs).unlink()
    assert report["failures"] and all(Path(one["file"]).exists() for one in report["failures"])


def test_the_command_for_a_failure_at_exit_is_the_campaigns_own():
    write("out/a.prog", UPLOAD)
    _, report = answer("diff", "model", proxy("exits_with_23"), *FEW, "--out", "out")
    words = shlex.split(report["failures"][0]["replay"])
    assert (words[:3], "--out" in words) == (["memspace", "diff", "model"], True)
    assert memspace(*words[1:]).returncode == 1


@pytest.mark.parametrize(("write_", "copies"), [("copy h x", 0), ("copy g x", 1)])
def test_a_write_that_changes_no_value_proves_no_copy_independent(write_, copies):
    program = f"{UPLOAD}g = host f32[2] data=noise:1\ny = put x ram\n{write_}\nread y\n"
    _, report = answer(
        "run", write("a.prog", program), "--backend", proxy("copies_for_alias_with_no_address")
    )
    assert report["rules"]["copy.fresh"]["exercised"] == copies
