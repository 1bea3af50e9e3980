"""The op that is named is the one that misbehaved, not the one that showed the damage."""

import re
from pathlib import Path

import pytest

from findings import FOLDER
from proxied import accepting, answer, proxy, write
from running import slow
from runtimes import RUNTIMES

pytestmark = pytest.mark.usefixtures("empty_folder")

START = "topology one-gpu\nh = host u8[2] data=iota\nx = put h ram\n"
IMPORT = START + "d = export x\ny = import d mode=alias\nfree x\nfree y\nusage\n"
FLAGGED = START + (
    "v = view x readonly=yes\nd = export v\ny = import d mode=alias\nw = wrap y ram\nfill w 7\n"
)


def planted(fault):
    return ["--backend", "cpu", "--fault", fault]


def blamed(failure):
    return re.search(r"^(?:\w+ = )?(\w+).*<- to blame", failure["program"], re.M)[1]


@pytest.mark.parametrize(
    ("flags", "program", "rule", "op"),
    [
        (
            ["--backend", proxy("keeps_an_error_for_the_next_put")],
            START + "v = view x reshape=3\ny = put h ram\n",
            "error.clean",
            "view",
        ),
        (
            ["--backend", proxy("remembers_what_it_read")],
            START + "read x\nfill x 9\nread x\n",
            "data.values",
            "read",
        ),
        (
            ["--backend", proxy("loses_fills_after_a_donation")],
            START + "y = put x ram mode=donate\nfill y 9\nread y\n",
            "alias.donate",
            "put",
        ),
        # What is merely there is not blamed.
        (
            ["--backend", proxy("loses_fills")],
            START + "read x\nv = view x reshape=3\ny = put x ram mode=donate\nfill y 9\nread y\n",
            "data.values",
            "fill",
        ),
        (planted("import-deleter-never-called"), IMPORT, "life.released", "import"),
        (
            planted("descriptor-only-borrows"),
            START + "d = export x\ny = import d mode=alias\nfree x\nread y\n",
            "life.held",
            "export",
        ),
        (
            planted("second-read-is-stale"),
            START + "z = put h hbm0\ny = compute z gpu0\ncopy y z\nread y\nfill y 0\nread y\n",
            "data.values",
            "read",
        ),
        (
            planted("strided-upload-read-dense"),
            START + "m = host pred[2] strides=2 data=0,0\nk = put m ram\ny = slice x at=k\n",
            "copy.values",
            "put",
        ),
        (
            planted("unused-descriptor-leaks"),
            START + "d = export x\nfree d\nfree x\nusage\n",
            "life.released",
            "free",
        ),
        (planted("export-drops-read-only-flag"), FLAGGED, "access.readonly", "export"),
        *(
            (
                ["--backend", proxy("forgets_the_read_only_flag_in", op)],
                FLAGGED,
                "access.readonly",
                op,
            )
            for op in ("import", "wrap", "fill")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_experiment_names_the_op(flags, program, rule, op):
    status, report = answer("run", write("a.prog", program), *flags)
    assert status == 1
    assert [(one["rule"], blamed(one)) for one in report["failures"]] == [(rule, op)]


@pytest.mark.parametrize(
    ("runtime", "finding", "op"),
    [
        RUNTIMES[runtime].case(finding, op, name=finding)
        for runtime, finding, op in [
            ("jax-0.10.2", "fused-update-reads-own-writes", "end"),
            ("torch-2.16", "resize-frees-exported-memory", "resize"),
            ("torch-2.16", "share-memory-frees-exported-memory", "move"),
            ("torch-2.0", "null-pointer-never-released", "import"),
            ("torch-2.0", "refused-export-leaks", "export"),
            ("dpnp-0.20", "copy-of-read-only", "import"),
        ]
    ],
)
def test_the_experiments_name_the_op_that_a_real_bug_is_in(runtime, finding, op):
    _, report = answer("run", FOLDER / runtime.backend / f"{finding}.prog", *runtime.flags)
    assert [blamed(one) for one in report["failures"]] == [op]


@pytest.mark.parametrize("cause", ["life.released free", "life.released import"])
def test_a_known_file_may_name_the_cause_as_first_seen_or_as_settled(cause):
    flags = [*planted("import-deleter-never-called"), "--known", accepting(cause)]
    status, report = answer("run", write("a.prog", IMPORT), *flags)
    assert (status, len(report["known_failures"])) == (0, 1)


def test_a_scalar_or_an_empty_array_is_not_blamed_for_what_any_array_shows():
    flags = ["--cases", 600, "--max-elements", 4, "--jobs", 1, "--shrink-time", "60s"]
    _, report = answer("check", "--backend", proxy("refuses_to_fill_floats"), *flags)
    assert "limits.size" not in {one["rule"] for one in report["failures"]}
    assert len(report["findings"]) == 1


def test_the_op_that_was_blamed_at_first_sight_is_shrunk_away():
    _, report = answer("check", *planted("import-deleter-never-called"), "--cases", 1000)
    assert len(report["findings"]) == 1
    assert not any("donate" in one["program"] for one in report["failures"])


def count_findings(fault):
    for cases in (1000, 5000, 20000):
        flags = ["--cases", cases, "--jobs", 1, "--op-timeout", "1s"]
        _, report = answer("check", *planted(fault), *flags)
        if report["findings"]:
            return len(report["findings"])
    return 0


@slow
def test_each_shipped_fault_is_one_finding():
    names = [fault["name"] for fault in answer("faults", "--list", "--shipped")[1]["faults"]]
    assert names and {name: count_findings(name) for name in names} == dict.fromkeys(names, 1)


def test_one_bug_is_one_finding_and_one_known_entry():
    flags = [*planted("failed-upload-leaks"), "--cases", 1500]
    _, report = answer("check", *flags, "--write-known", "new.yaml")
    [finding] = report["findings"]
    assert sorted(finding["failures"]) == list(range(len(report["failures"]))) != [0]
    assert Path("new.yaml").read_text().count("reason:") == 1
    assert answer("check", *flags, "--known", "new.yaml")[0] == 0
    # A second entry goes beside the first, and not among its causes.
    both = [*flags, "--fault", "same-space-copy-aliases", "--known", "new.yaml"]
    assert answer("check", *both, "--write-known", "new.yaml")[0] == 1
    assert answer("check", *both)[0] == 0
