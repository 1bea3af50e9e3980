"""Costs that must grow in proportion. Each compares CPU time at two sizes, never with a limit."""

import pytest

from proxied import cost, write
from running import skip_unless_available

START = "h = host f32[4] data=iota\na = put h hbm0\nb = put h hbm0\nc = put h hbm1\n"
START += "q = queue gpu0\nr = queue gpu1\n"
QUEUED = {
    "uploads": "copy h b queue=q",
    "new buffers": "t = put a hbm1 queue=q\nfree t",
    "live buffers": "t = put a hbm1 queue=q",
    "two queues": "copy a b queue=q\ncopy a c queue=r",
    "two windows": "fill b 1 size=2 queue=q\nfill b 2 start=2 size=2 queue=r",
    "events": "fill b 1 queue=q\ne = record q\nwait r e\nfill b 2 queue=r\nf = record r\nwait q f",
}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_in_proportion(seconds_at, small):
    """Ten times the size would cost a hundred times as much if the cost were quadratic."""
    assert seconds_at(10 * small) < 30 * max(seconds_at(small), 0.03)


@pytest.mark.parametrize("body", QUEUED.values(), ids=QUEUED)
def test_run_is_linear_in_queued_ops(body):
    def seconds_at(count):
        program = write("a.prog", f"{START}repeat {count}\n{body}\nend\nsync\nread b\n")
        return cost("run", program, "--backend", "cpu")[0]

    assert_in_proportion(seconds_at, 2000)


@pytest.mark.parametrize(
    "words", [["check", "--backend", "cuda-sim"], ["diff", "model", "cpu"]], ids=str
)
def test_start_up_is_linear_in_devices(words):
    skip_unless_available(words[-1])

    def seconds_at(count):
        topology = f"""version: 1
devices: [{{name: cpu, kind: cpu}}, {{name: gpu$i, count: {count}, kind: gpu}}]
spaces:
  - {{name: ram, kind: unpinned_host, devices: [cpu]}}
  - {{name: hbm$i, count: {count}, kind: device, devices: [gpu$i]}}
"""
        return cost(*words, "--topology", write("a.yaml", topology), "--cases", 2, "--jobs", 1)[0]

    assert_in_proportion(seconds_at, 2000)
