"""docs/protocol.md is enough to write a backend with views, queues and colors."""

import shlex
import sys

from running import ROOT, answer


def check(folder, *arguments):
    backend = shlex.join([sys.executable, "-S", str(ROOT / "tools/tests/page_backend.py")])
    flags = ["--cases", 600, "--max-elements", 64, "--shrink-time", "1s", "--out", folder]
    return answer("check", "--backend", " ".join([f"exec:{backend}", *arguments]), *flags)


def test_a_backend_that_takes_every_liberty_of_the_page_passes(tmp_path):
    status, report = check(tmp_path)
    assert (status, report["failures"]) == (0, [])
    for rule in ("view.elements", "order.queue", "order.event", "order.host", "layout.offload"):
        assert report["rules"][rule]["exercised"], rule


def test_reading_a_host_array_later_than_the_page_allows_is_found(tmp_path):
    status, report = check(tmp_path, "late")
    assert status == 1
    assert "order.host" in {failure["rule"] for failure in report["failures"]}
