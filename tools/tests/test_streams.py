"""The queues of the adapters: dpctl's own, and those of PyTorch and CuPy on stand-ins."""

import pytest

from running import ROOT, answer, slow
from runtimes import RUNTIMES

pytestmark = pytest.mark.usefixtures("empty_folder")

# The download gives zeros unless `second` waits for the upload behind the stall.
WAIT = """\
h = host u8[4] data=1,2,3,4
zeros = host u8[4] data=0,0,0,0
a = put h {0} mode=copy
x = put zeros {0} mode=copy
first = queue {0}
second = queue {1}
busy first 300ms
copy a x queue=first
free a
e = record first
wait second e
y = put x {1} mode=copy queue=second
sync second
read y
"""


def run(tmp_path, devices, python, module, name, body="pass", env=None):
    """The rules broken, with that body in a subclass of a shipped adapter."""
    (tmp_path / "a.prog").write_text(WAIT.format(*devices))
    (tmp_path / "changed.py").write_text(
        f"from memspace.adapters import {module}\nclass Changed({module}.{name}):\n    {body}\n"
    )
    flags = ["--backend", tmp_path / "changed.py", "--python", python]
    _, report = answer("run", tmp_path / "a.prog", *flags, env=env)
    assert report["rules"]["order.event"]["exercised"] or report["failures"]
    return [failure["rule"] for failure in report["failures"]]


NO_WAIT = 'def wait(self, event, queue): return "pass"'


@slow
@pytest.mark.parametrize(("body", "fails"), [("pass", False), (NO_WAIT, True)])
def test_the_queues_of_dpctl_run_apart_unless_one_waits(tmp_path, body, fails):
    python = RUNTIMES["dpctl-0.22"].python
    assert bool(run(tmp_path, ["cpu0c0"] * 2, python, "dpctl", "Dpctl", body)) == fails


STAND_IN = {"PYTHONPATH": str(ROOT / "tools/tests/stand_ins/streams")}


@pytest.mark.parametrize("second", ["gpu0", "gpu1"])
@pytest.mark.parametrize(("body", "fails"), [("pass", False), (NO_WAIT, True)])
@pytest.mark.parametrize(("module", "name"), [("cupy", "CuPy"), ("torch", "PyTorch")])
def test_streams_run_apart_unless_one_waits(tmp_path, module, name, body, fails, second):
    python = RUNTIMES["numpy-2.4"].python
    assert bool(run(tmp_path, ["gpu0", second], python, module, name, body, STAND_IN)) == fails
