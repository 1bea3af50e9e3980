"""Costs that must grow in proportion. They are counts of instructions, which no load changes."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from proxied import command, write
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


def instructions(*arguments):
    """Those of a run that passes, with its workers."""
    if not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    with tempfile.TemporaryDirectory() as folder:
        counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
        counter.append(f"--cachegrind-out-file={folder}/%p")
        words = command(*arguments, "--op-timeout", "10min")
        done = subprocess.run([*counter, *words], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        counts = "".join(file.read_text() for file in Path(folder).iterdir())
    return sum(map(int, re.findall(r"^summary: (\d+)$", counts, re.MULTILINE)))


def assert_in_proportion(cost_of):
    """One more costs about as much among 2,000 as among 500, and not four times as much."""
    fixed = cost_of(2)
    among_few, among_many = ((cost_of(2 + count) - fixed) / count for count in (500, 2000))
    assert 0 < among_many < 1.2 * among_few


@pytest.mark.parametrize("body", QUEUED.values(), ids=QUEUED)
def test_run_is_linear_in_queued_ops(body):
    def cost_of(count):
        program = write("a.prog", f"{START}repeat {count}\n{body}\nend\nsync\nread b\n")
        return instructions("run", program, "--backend", "cpu")

    assert_in_proportion(cost_of)


@pytest.mark.parametrize(
    "words", [["check", "--backend", "cuda-sim"], ["diff", "model", "cpu"]], ids=str
)
def test_start_up_is_linear_in_devices(words):
    skip_unless_available(words[-1])

    def cost_of(count):
        topology = f"""version: 1
devices: [{{name: cpu, kind: cpu}}, {{name: gpu$i, count: {count}, kind: gpu}}]
spaces:
  - {{name: ram, kind: unpinned_host, devices: [cpu]}}
  - {{name: hbm$i, count: {count}, kind: device, devices: [gpu$i]}}
"""
        file = write("a.yaml", topology)
        return instructions(*words, "--topology", file, "--cases", 2, "--jobs", 1)

    assert_in_proportion(cost_of)
