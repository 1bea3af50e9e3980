"""Programs as users write them, through `memspace run`."""

from pathlib import Path

import pytest

from running import ROOT, answer, memspace, skip_unless_available, slow

PRELUDE = "h = host s32[2,3] data=iota\nx = put h hbm0\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, *flags):
    Path("a.prog").write_bytes(text if isinstance(text, bytes) else text.encode())
    return memspace("run", "a.prog", "--backend", "cpu", *flags)


@pytest.mark.parametrize("backend", ["model", "cpu", "cuda-sim"])
def test_saved_regressions_pass(backend):
    skip_unless_available(backend)
    programs = sorted((ROOT / "proptests/regressions").glob("*.prog"))
    assert programs
    for program in programs:
        status, report = answer("run", program, "--backend", backend)
        assert (status, report["failures"]) == (0, []), program


# The values here were worked out from the ops' definitions, and not by any backend.
@pytest.mark.parametrize(
    ("ops", "values"),
    [
        ("y = view x start=1,2 size=2,2 step=-1,-2", "5 3 2 0"),
        ("y = view x transpose=1,0", "0 3 1 4 2 5"),
        ("r = view x size=1,3\ny = view r broadcast=2,3", "0 1 2 0 1 2"),
        ("r = view x start=0,1 size=1,1\ny = view r bitcast=u8", "1 0 0 0"),
        ("t = put x hbm1 layout={0,1}\ny = view t bitcast=s32[6]", "0 3 1 4 2 5"),
        ("y = slice x start=9,-9 size=1,2", "3 4"),
        ("p = host s32[1,2] data=8,9\ny = update x p start=5,5", "0 1 2 3 8 9"),
        ("y = put x pool\nfill y 7 start=0,1 size=2,1", "0 7 2 3 7 5"),
        ("y = put x pool\ncopy x y from=0,0 to=1,1 size=1,2", "0 1 2 3 0 1"),
        ("n = host s4[2] data=-8,7\nm = put n hbm0\ny = compute m gpu0 widen=s8", "-7 8"),
        ("n = host u8[2] data=255,1\nm = put n hbm0\ny = compute m gpu0", "0 2"),
        ("n = host s32[3] strides=-2 data=4,5,6\ny = put n hbm0", "4 5 6"),
    ],
)
@pytest.mark.parametrize("backend", ["model", "cpu"])
def test_each_op_gives_the_values_of_its_definition(backend, ops, values):
    Path("a.prog").write_text(f"{PRELUDE}{ops}\nexpect values y {values}\n")
    done = memspace("run", "a.prog", "--backend", backend)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("expect values x 0 1 2 3 4 6", "element 5: expected 6, got 5"),
        ("expect shared x h", "share no byte"),
        ("expect distinct x x", "share storage"),
        ("expect space x hbm1", "expected 'hbm1', got 'hbm0'"),
        ("expect layout x is={0,1:T(4,4)}", "not equivalent"),
        ("expect usage hbm0 8", "expected 8, got 24"),
        ("expect released h 1", "expected 1, got 0"),
        ("fill x 1\nexpect refused", "expected a refusal"),
    ],
)
def test_an_unmet_expectation_exits_1_with_its_line(line, message):
    done = run(PRELUDE + line)
    assert done.returncode == 1
    assert message in done.stdout
    assert "a.prog:3" in done.stdout


def test_what_is_observed_refused_or_skipped_is_printed():
    done = run(PRELUDE + "read x\nusage\nfree x\ny = put x hbm1\nread y\n")
    assert done.returncode == 0
    for line in [
        "a.prog:3: read x: 0 1 2 3 4 5",
        "a.prog:4: usage: 24 bytes in hbm0",
        "a.prog:6: y = put x hbm1 mode=copy: refused",
        "a.prog:7: read y: skipped",
    ]:
        assert line in done.stdout


def test_a_race_is_the_programs_error_and_names_both_ops():
    done = run(PRELUDE + "q = queue gpu0\nfill x 1 queue=q\nread x\n")
    assert done.returncode == 2
    assert "a.prog:5: it races" in done.stderr
    assert "line 4" in done.stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("y = putt x hbm1", "did you mean 'put'"),
        ("y = put z hbm1", "nothing is named 'z'"),
        ("y = put x hbm9", "no space or device 'hbm9'"),
        ("y = put x hbm1 mod=copy", "did you mean 'mode'"),
        ("y = put x hbm1 mode=copy mode=alias", "given twice"),
        ("put x hbm1", "write NAME = put"),
        ("y = alloc f32[4 hbm0", "bracket"),
        ("y = host f32[2] data=1,5,2", "3 values"),
        ("fill x 1.5", "1.5"),
        ("y = alloc f32[1,024] hbm0", "thousands"),
        ("y = alloc f32[1,000,000] hbm0", "thousands"),
        ("copy x x from=1,0", "lacks size="),
        ("sync x", "is an array"),
        ("y = put h hbm0 mode=donate", "cannot be donated"),
        ("version 2", "newer memspace"),
        ("y = alloc u8[" + ",".join(["1"] * 33) + "] hbm0", "may have 32"),
        ("y = host u8[8388609] data=iota", "2^23"),
    ],
)
def test_a_wrong_line_gets_file_line_cause_and_cure(line, complaint):
    done = run(PRELUDE + line)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("memspace: a.prog:3: ")
    assert complaint in done.stderr


def test_the_limits_themselves_are_accepted():
    assert run("y = alloc u8[" + ",".join(["1"] * 32) + "] hbm0").returncode == 0
    padding = b"\n#" + b"x" * (64 * 2**20 - len(PRELUDE) - 2)
    assert run(PRELUDE.encode() + padding).returncode == 0
    done = run(PRELUDE.encode() + padding + b"x")
    assert (done.returncode, "over the limit" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PRELUDE + "read x",
        (PRELUDE + "read x\n").replace("\n", "\r\n"),
        "h=HOST S32[2, 3]  DATA = Iota\n\n\tx = Put h hbm0 # up\nREAD x  \n",
        "h = host s32[2,3] data=[0, 1, 2, 3, 4, 5]\nx = put h gpu0\nread x\n",
    ],
)
def test_a_program_as_people_save_it_reads_the_same(text):
    assert "read x: 0 1 2 3 4 5 (6 of s32)" in run(text).stdout


def test_the_topology_comes_from_the_flag_the_program_or_the_file_beside_it():
    assert "topology two-gpus-one-pool" in run(PRELUDE).stdout
    assert "topology one-gpu" in run("topology one-gpu\n" + PRELUDE).stdout
    assert "topology dgx-1" in run("topology one-gpu\n" + PRELUDE, "--topology", "dgx-1").stdout
    Path("a.yaml").write_text((ROOT / "configs/two-gpus-no-peer.yaml").read_text())
    assert "topology two-gpus-no-peer" in run(PRELUDE).stdout


def test_an_empty_program_does_not_pass():
    assert run("# nothing\n").returncode == 2


def test_a_known_failure_passes_and_says_nothing_of_the_other_entries():
    Path("known.yaml").write_text(
        "version: 1\nknown:\n"
        "  - {cause: copy.fresh, reason: not fixed yet}\n"
        "  - {cause: life.released, reason: nor this}\n"
    )
    flags = ["--fault", "same-space-copy-aliases", "--known", "known.yaml"]
    done = run("x = alloc u8[1] hbm0\ny = put x hbm0 mode=copy\n", *flags)
    assert done.returncode == 0
    assert "(1 case): not fixed yet" in done.stdout
    assert "no longer seen" not in done.stdout


def test_values_that_nothing_wrote_meet_no_expectation():
    done = run("x = alloc u8[2] hbm0\nexpect values x 0 0\n")
    assert done.returncode == 1
    assert "no op has given every element a value" in done.stdout


@slow
def test_the_largest_transposition_is_no_hang_on_the_simulated_runtime():
    skip_unless_available("cuda-sim")
    Path("a.prog").write_text("x = alloc f32[2048,4096] hbm0\ny = put x hbm1 layout={0,1}\n")
    assert memspace("run", "a.prog", "--backend", "cuda-sim").returncode == 0


def test_a_symptom_is_not_blamed_on_another_bug_that_came_before_it():
    unrelated = "a = alloc u8[8] hbm0\nfill a 1\nfill a 2 start=0 size=3\n"
    spoilt = "b = alloc u32[8] hbm0\nfill b 1\nfill b 0 start=0 size=3\nread b\n"
    too_long_for_experiments = "describe a\n" * 40
    Path("a.prog").write_text(unrelated + spoilt + too_long_for_experiments)
    faults = ["--fault", "byte-fill-rounds-up", "--fault", "zero-fill-runs-to-end-of-storage"]
    _, report = answer("run", "a.prog", "--backend", "cpu", "--topology", "one-gpu", *faults)
    assert [failure["line"] for failure in report["failures"]] == [6]
