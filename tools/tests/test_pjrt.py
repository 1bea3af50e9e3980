"""The pjrt backend, on a plugin that can do little: backends/pjrt/tests/young_plugin.cpp."""

import json
from pathlib import Path

import pytest

from running import MEMSPACE, answer, memspace
from runtimes import skip_without_pjrt


@pytest.fixture
def young():
    skip_without_pjrt()
    plugin = Path(MEMSPACE).parent / "backends/pjrt/libyoung_plugin.so"
    if not plugin.exists():
        pytest.skip(f"{plugin} is not built")

    def flags(*options):
        return ["--backend", f"pjrt:{plugin}", *(f"--plugin-option={o}" for o in options)]

    return flags


@pytest.fixture
def check(tmp_path):
    return lambda *flags: answer("check", "--cases", 500, "--out", tmp_path / "out", *flags)


def test_a_plugin_with_null_entries_and_a_short_table_passes(young, check):
    status, report = check(*young())
    assert (status, report["failures"]) == (0, [])
    assert report["rules"]["copy.values"]["exercised"] > 100


def test_a_plugin_that_ignores_strides_is_found(young, check):
    status, report = check(*young("flaw=ignores-strides"), "--fail-fast")
    assert (status, report["failures"][0]["rule"]) == (1, "copy.values")


@pytest.fixture
def logged(tmp_path):
    """The lines that the plugin logs during a command that passes."""

    def run(*arguments):
        log = tmp_path / "plugin.log"
        log.write_text("")
        done = memspace(*arguments, env={"YOUNG_PLUGIN_LOG": str(log)})
        assert done.returncode == 0, done.stdout + done.stderr
        return log.read_text().split()

    return run


@pytest.fixture
def upload(tmp_path):
    """A program that uploads a square matrix, and looks at its bytes."""
    program = tmp_path / "upload.prog"
    program.write_text("h = host f32[2,2] data=iota\nx = put h unknown0\nraw x\nread x\n")
    return program


def test_a_crash_in_a_probe_is_met_shrunk_and_can_be_accepted(young, check, tmp_path):
    flags = [*young("flaw=dies-on-f64"), "--cases", 60, "--max-elements", 16]
    status, report = answer("check", *flags, "--out", tmp_path / "out")
    assert (status, {f["rule"] for f in report["failures"]}) == (1, {"error.survives"})
    assert all("f64" in failure["program"] for failure in report["failures"])
    assert "(Aborted) when asked for `put f64`" in json.dumps(report["remarks"])
    known = tmp_path / "known.yaml"
    known.write_text("version: 1\nknown: [{cause: error.survives put, reason: no f64 yet}]\n")
    assert answer("check", *flags, "--out", tmp_path / "again", "--known", known)[0] == 0


@pytest.mark.parametrize(("flaw", "words"), [("dies", "(Aborted) when"), ("hangs", "hung when")])
def test_a_crash_in_a_probe_fails_a_run_that_does_not_repeat_it(young, upload, flaw, words):
    status, report = answer("run", upload, *young(f"flaw={flaw}-on-f64"), "--op-timeout", "200ms")
    assert status == 1
    assert f"{words} asked for `put f64`" in json.dumps(report["failures"])


def test_capabilities_fails_after_a_crash_in_a_probe_unless_a_pin_leaves_it_out(young, tmp_path):
    done = memspace("capabilities", *young("flaw=dies-on-f64"))
    assert (done.returncode, json.loads(done.stdout)["types"]) == (1, ["f32", "f64"])
    assert "when asked for `put f64`" in done.stderr
    pinned = tmp_path / "pinned.json"
    pinned.write_text(memspace("capabilities", *young()).stdout)
    pin = ["--capabilities", pinned]
    assert memspace("capabilities", *young("flaw=dies-on-f64"), *pin).returncode == 0


def test_an_error_in_a_probe_is_a_remark_unless_it_says_unimplemented(young, upload):
    status, report = answer("run", upload, *young("flaw=errs-on-f64"))
    errors = [line for line in report["remarks"] if "probe" in line]
    assert (status, len(errors)) == (0, 1)
    assert "`put f64`" in errors[0] and "the driver is lost" in errors[0]


def test_a_campaign_probes_once(young, logged, tmp_path):
    """Only probes upload f64 here: one for `put`, and one for `compute`."""
    once = logged("capabilities", *young())
    flags = ["--cases", 8, "--max-elements", 4, "--out", tmp_path / "out"]
    assert logged("check", *young(), *flags, "--jobs", 4) == once == ["f64", "f64"]


def test_a_plugin_is_asked_not_to_preallocate_unless_the_user_says(young, logged, upload):
    def asked(*options):
        return set(logged("run", upload, *young("flaw=preallocates", *options))) - {"f64"}

    assert asked() == {"preallocate=false"}
    assert asked("preallocate=true") == {"preallocate=true"}
    status, report = answer("run", upload, *young("flaw=dies-of-other-options"))
    assert (status, "started without it" in json.dumps(report["remarks"])) == (0, True)


@pytest.mark.parametrize(
    ("flaw", "call"),
    [("errs-in-destroying-buffers", "Buffer_Destroy"), ("errs-at-exit", "Client_Destroy")],
)
def test_an_error_in_cleaning_up_is_a_finding(young, upload, flaw, call):
    status, report = answer("run", upload, *young(f"flaw={flaw}"))
    assert status == 1
    assert f"PJRT_{call}: the driver is lost" in json.dumps(report["failures"])


@pytest.mark.parametrize(
    ("layout", "status", "exercised"),
    [("{1,0}", 0, True), ("{1,0:S(5)}", 0, True), ("{0,1}", 1, True), ("in rows", 0, False)],
)
def test_layouts_come_from_the_extension(young, upload, layout, status, exercised):
    found, report = answer("run", upload, *young(f"layout={layout}"))
    counts = report["rules"]["layout.honest"]
    assert (found, counts["failed"] > 0) == (status, status == 1)
    assert (counts["exercised"] > 0) == exercised


def test_an_impossible_layout_is_a_finding(young, upload):
    status, report = answer("run", upload, *young("layout={0,0}"))
    assert (status, "impossible layout" in json.dumps(report["failures"])) == (1, True)


def test_what_a_plugin_does_not_report_is_not_exercised(young, check):
    status, report = check(*young())
    counts = [report["rules"][rule]["exercised"] for rule in ("layout.honest", "space.placed")]
    assert (status, counts) == (0, [0, 0])


def test_losing_a_pinned_capability_fails(young, check, tmp_path):
    pinned = tmp_path / "pinned.json"
    pinned.write_text(memspace("capabilities", *young("copies=true")).stdout)
    assert check(*young("copies=true"), "--capabilities", pinned)[0] == 0
    status, report = check(*young(), "--capabilities", pinned, "--fail-fast")
    assert status == 1
    assert "PJRT_Buffer_CopyToDevice: not yet" in json.dumps(report["failures"])
    done = memspace("capabilities", *young(), "--capabilities", pinned)
    assert (done.returncode, "pins: `put same-space`" in done.stderr) == (1, True)


def test_a_wrong_file_of_capabilities_is_bad_input(young, tmp_path):
    pinned = tmp_path / "pinned.json"
    pinned.write_text('{"declared": {"put": ["stridd"]}}')
    done = memspace("check", *young(), "--capabilities", pinned)
    assert done.returncode == 2
    assert str(pinned) in done.stderr and "strided" in done.stderr


@pytest.mark.parametrize(
    ("option", "status", "words"),
    [
        ("flaw=dies-at-start", 3, "while it made its client"),
        ("colour=7", 3, "no option colour"),
        ("copies", 2, "is not KEY=VALUE"),
    ],
)
def test_a_client_that_cannot_be_made_says_why(young, option, status, words):
    done = memspace("check", *young(option))
    assert done.returncode == status
    assert words in done.stderr


def test_another_major_version_is_unavailable(young):
    done = memspace("check", *young(), env={"YOUNG_PLUGIN_IS_FROM_THE_FUTURE": "1"})
    assert done.returncode == 3
    assert "has version 1.30 of the PJRT C API" in done.stderr


@pytest.mark.parametrize(
    ("path", "words"),
    [("./no-such-plugin.so", "pip install xla-cpu-pjrt"), ("libm.so.6", "exports GetPjrtApi")],
)
def test_what_is_no_plugin_exits_3(path, words):
    skip_without_pjrt()
    done = memspace("check", "--backend", f"pjrt:{path}")
    assert done.returncode == 3
    assert words in done.stderr
