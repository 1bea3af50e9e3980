"""check, diff and merge, as a user runs them."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from running import MEMSPACE, ROOT, answer, memspace, skip_unless_available, slow

OWN_BACKENDS = ["model", "cpu", "cuda-sim"]
TOPOLOGIES = ["random", *sorted(path.stem for path in (ROOT / "configs").glob("*.yaml"))]
QUICK = ["check", "--backend", "cpu", "--cases", "1500"]
ALIASES = ["--fault", "same-space-copy-aliases"]
ALIASES_CAUSE = "copy.fresh put mode=copy from=buffer same-space"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def timeless(report):
    return {key: value for key, value in report.items() if key != "seconds"}


@pytest.mark.parametrize("cases", [500, pytest.param(20000, marks=slow)])
@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_our_backends_pass_on_every_shipped_topology(backend, cases):
    skip_unless_available(backend)
    for topology in TOPOLOGIES:
        status, report = answer(
            "check", "--backend", backend, "--topology", topology, "--cases", cases
        )
        assert (status, report["failures"], report["cases"]) == (0, [], cases), topology


@slow
@pytest.mark.parametrize(("backend", "cases"), [("cpu", 1000000), ("cuda-sim", 100000)])
def test_a_long_campaign_raises_no_false_alarm(backend, cases):
    skip_unless_available(backend)
    status, report = answer("check", "--backend", backend, "--cases", cases, "--seed", 2)
    assert (status, report["failures"]) == (0, [])


def test_with_no_arguments_it_says_which_backend_and_exercises_every_rule():
    status, report = answer("check", "--cases", 5000)
    assert status == 0
    assert report["remarks"][0].startswith(f"chose {report['backend']}, since")
    assert len(report["rules"]) == 34
    for counts in [*report["rules"].values(), *report["transfers"].values()]:
        assert counts["exercised"] > 0
    assert not Path("memspace-failures").exists()


def test_what_a_topology_cannot_exercise_is_named_with_the_reason():
    _, report = answer(*QUICK, "--topology", "one-gpu")
    assert report["rules"]["copy.context"]["exercised"] == 0
    assert "context" in report["rules"]["copy.context"]["why_not"]


def test_the_report_depends_on_the_seed_and_not_on_the_jobs():
    reports = [
        timeless(answer(*QUICK, *ALIASES, "--seed", seed, "--jobs", jobs)[1])
        for seed, jobs in [(5, 1), (5, 3), (6, 1)]
    ]
    assert reports[0] == reports[1]
    assert reports[0]["ops"] != reports[2]["ops"]


def test_the_report_counts_chains_in_a_line_and_under_a_key():
    command = ["check", "--backend", "cpu", "--cases", 60]
    counts = {kind: one["distinct"] for kind, one in answer(*command)[1]["situations"].items()}
    assert 0 < counts["two_steps"] < counts["three_steps"] < 10_000
    line = (
        "Chains of 2/3/4 steps: {two_steps}/{three_steps}/{four_steps}; stalled {behind_a_stall}, "
        "after a refusal {after_a_refusal}, after the last free {after_the_last_free}\n"
    )
    assert line.format(**counts) in memspace(*command).stdout


def test_a_failure_is_saved_and_its_command_replays_it():
    status, report = answer(*QUICK, *ALIASES, "--out", "it's here")
    [failure] = report["failures"]
    assert (status, failure["cause"], failure["ops"]) == (1, ALIASES_CAUSE, 2)
    status, again = answer(*shlex.split(failure["replay"])[1:])
    assert (status, again["failures"][0]["cause"]) == (1, ALIASES_CAUSE)
    assert memspace("run", failure["file"], "--backend", "cpu").returncode == 0


def test_saved_failures_replay_first():
    memspace(*QUICK, *ALIASES, "--out", "saved")
    status, report = answer(
        "check", "--backend", "cpu", *ALIASES, "--out", "saved", "--cases", 99, "--fail-fast"
    )
    assert (status, report["replayed"], report["cases"]) == (1, 1, 0)


def test_a_saved_program_is_never_overwritten():
    command = [*QUICK, *ALIASES, "--out", "saved", "--jobs", 1]
    [failure] = answer(*command)[1]["failures"]
    mine = Path(failure["file"])
    mine.write_text("topology one-gpu\nh = host u8[1]\n")
    for _ in range(2):
        memspace(*command)
    assert mine.read_text() == "topology one-gpu\nh = host u8[1]\n"
    assert {file.stem for file in Path("saved").iterdir()} == {mine.stem, mine.stem + "-2"}


def test_merge_refuses_a_shard_of_other_cases_or_of_an_edited_topology():
    shipped = (ROOT / "configs/one-gpu.yaml").read_text()
    Path("edited.yaml").write_text(shipped.replace("gpu0", "npu0"))

    def merged_with(topology, cases):
        for index, flags in enumerate([("one-gpu", 100), (topology, cases)]):
            shard = ["--topology", flags[0], "--cases", flags[1], "--shard", f"{index}/2"]
            done = memspace("check", "--backend", "cpu", *shard, "--json")
            Path(f"{index}.json").write_text(done.stdout)
        return memspace("merge", "0.json", "1.json").returncode

    assert merged_with("one-gpu", 100) == 0
    assert merged_with("one-gpu", 10) == 2
    assert merged_with("edited.yaml", 100) == 2


def test_a_plugin_option_that_no_backend_reads_is_refused():
    done = memspace(*QUICK, "--plugin-option", "a=1")
    assert done.returncode == 2
    assert "--plugin-option is only for a pjrt:PATH backend" in done.stderr


def test_a_crash_is_shrunk_and_hides_no_other_bug():
    status, report = answer(*QUICK, *ALIASES, "--fault", "negative-stride-import-aborts")
    assert (status, report["cases"]) == (1, 1500)
    shortest = {}
    for failure in sorted(report["failures"], key=lambda failure: -failure["ops"]):
        shortest[failure["rule"]] = failure["ops"]
    assert shortest.keys() == {"copy.fresh", "error.survives"}
    assert shortest["error.survives"] <= 4


def test_known_failures_pass_and_stale_ones_are_named():
    Path("known.yaml").write_text(
        f"known:\n- cause: {ALIASES_CAUSE}\n  reason: ticket 7\n"
        "- {cause: life.held, reason: old}\n"
    )
    done = memspace(*QUICK, *ALIASES, "--known", "known.yaml")
    assert done.returncode == 0
    assert "ticket 7" in done.stdout
    assert "no longer seen: life.held" in done.stdout


def test_a_known_failure_excuses_no_other_cause_of_its_rule():
    Path("known.yaml").write_text(f"known: [{{cause: {ALIASES_CAUSE}, reason: r}}]")
    status, report = answer(
        *QUICK, *ALIASES, "--fault", "forced-upload-aliases-host", "--known", "known.yaml"
    )
    assert status == 1
    assert all("from=host" in failure["cause"] for failure in report["failures"])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("known:\n- cause: copy.frsh\n  reason: r\n", "known.yaml:2: 'copy.frsh'"),
        ("known:\n- cause: copy.fresh\n", "reason"),
        ("known: copy.fresh\n", "is no list"),
    ],
)
def test_a_wrong_known_file_is_refused(text, complaint):
    Path("known.yaml").write_text(text)
    done = memspace(*QUICK, "--known", "known.yaml")
    assert done.returncode == 2
    assert complaint in done.stderr


def test_junit_has_a_case_for_each_rule_and_the_program_of_a_failure():
    memspace(*QUICK, *ALIASES, "--junit", "reports/junit.xml")
    cases = {c.get("name"): c for c in ElementTree.parse("reports/junit.xml").iter("testcase")}
    assert "mode=copy" in cases["copy.fresh"].find("failure").text
    assert cases["life.held"].find("failure") is None


def run_shards(count, flags, env=None):
    files = []
    for index in range(count):
        done = memspace(*QUICK, *ALIASES, *flags(index), "--json", env=env and env(index))
        files.append(f"{index}.json")
        Path(files[-1]).write_text(done.stdout)
    return files


def findings(report):
    keys = ["cause", "cases", "first_case", "program"]
    return [[failure[key] for key in keys] for failure in report["failures"]]


def slurm_array(index):
    return {
        "SLURM_ARRAY_TASK_ID": str(index + 1),
        "SLURM_ARRAY_TASK_COUNT": "4",
        "SLURM_ARRAY_TASK_MIN": "1",
        "SLURM_ARRAY_TASK_MAX": "4",
    }


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (lambda i: ["--shard", f"{i}/4"], None),
        (lambda i: ["--shard", f"{i + 1}/4"], None),
        (lambda _: [], slurm_array),
        (lambda _: [], lambda i: {"OMPI_COMM_WORLD_RANK": str(i), "OMPI_COMM_WORLD_SIZE": "4"}),
    ],
    ids=["from 0", "from 1", "Slurm", "MPI"],
)
def test_four_shards_add_up_to_the_whole(flags, env):
    _, whole = answer(*QUICK, *ALIASES)
    status, merged = answer("merge", *run_shards(4, flags, env))
    assert status == 1
    for key in ["cases", "ops", "rules", "transfers", "situations"]:
        assert merged[key] == whole[key]
    assert findings(merged) == findings(whole)


def test_merge_notices_a_missing_repeated_foreign_or_cut_shard():
    files = run_shards(3, lambda i: ["--shard", f"{i}/3"])
    Path("other.json").write_text(json.dumps(json.loads(Path("2.json").read_text()) | {"seed": 9}))
    Path("cut.json").write_text(Path("2.json").read_text()[:300])
    for last, complaint in [
        ([], "shard 2/3 is missing"),
        (["1.json"], "both shard 1"),
        (["other.json"], "differ"),
        (["cut.json"], "not a whole report"),
    ]:
        done = memspace("merge", *files[:2], *last)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


def test_diff_tells_choices_from_failures():
    status, report = answer("diff", "model", "cpu", "--cases", 1500)
    assert (status, report["failures"]) == (0, [])
    assert report["differences"]
    status, report = answer("diff", "model", "cpu", "--cases", 1500, *ALIASES)
    assert (status, [failure["backend"] for failure in report["failures"]]) == (1, ["cpu"])


def test_ctrl_c_prints_what_was_found_and_leaves_no_child():
    marker = f"out-{os.getpid()}"
    command = [MEMSPACE, "check", "--backend", "cpu", *ALIASES, "--time", "10min", "--out", marker]
    with subprocess.Popen([*command, "--jobs", "2"], stdout=subprocess.PIPE, text=True) as process:
        while not list(Path().glob(f"{marker}/*.prog")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert "breaks copy.fresh" in output
    assert "interrupted" in output
    assert subprocess.run(["pgrep", "-f", marker], check=False).returncode == 1


def test_a_run_that_checks_nothing_does_not_pass():
    done = memspace("check", "--backend", "cpu", "--cases", 1, "--shard", "1/2")
    assert done.returncode == 2
    assert "NOTHING WAS CHECKED" in done.stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--backend", "cuda-sm"], "did you mean 'cuda-sim'"),
        (["--topology", "one-gpus"], "one-gpu'"),
        (["--cases", "0"], "--cases cannot be 0"),
        (["--cases", "-1"], "whole number"),
        (["--time", "soon"], "--time"),
        (["--time", "0s"], "out of range"),
        (["--shard", "5/4"], "I/N"),
        (["--shard", "2"], "I/N"),
        (["--jobs", "1025"], "from 1 to 1024"),
        (["--out", "/dev/null/x"], "--out"),
        (["--backend", "numpy", "--topology", "one-gpu"], "its own topology"),
    ],
)
def test_a_wrong_flag_exits_2_with_its_cure(flags, complaint):
    done = memspace("check", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_cuda_without_a_gpu_exits_3_and_says_why():
    done = memspace("check", "--backend", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, done.stdout) == (3, "")
    assert "GPU" in done.stderr or "Toolkit" in done.stderr


def test_the_listings_name_every_rule_and_backend():
    rules = answer("rules")[1]["rules"]
    assert len(rules) == 34
    assert all(Path(rule["example"]).is_file() for rule in rules)
    assert "expect distinct" in memspace("rules", "copy.fresh").stdout
    backends = {item["name"]: item for item in answer("backends", "--python", "/no")[1]["backends"]}
    assert backends["cpu"]["available"]
    assert "/no" in backends["jax"]["why_not"]


def test_a_hunt_keeps_to_its_cases_and_names_the_op_that_it_blames():
    status, report = answer("faults", "same-space-copy-aliases", "--cases", 1000)
    assert (status, report["faults"][0]["hunts"][0]["blamed_op"]) == (0, "put")
    _, report = answer("faults", "allocation-size-wraps", "--cases", 2)
    assert report["faults"][0]["hunts"][0]["cases"] <= 2
    assert memspace("faults", "--cases", 0).returncode == 2


def test_a_mask_over_several_axes_in_a_sharded_case_is_generated():
    flags = ["--seed", 1, "--max-elements", 16, "--cases", 1181610, "--shard", "181609/1000000"]
    status, report = answer("check", "--backend", "cpu", *flags)
    assert (status, report["cases"]) == (0, 2)
