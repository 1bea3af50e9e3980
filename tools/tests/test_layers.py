"""The check that folders depend one way."""

import subprocess
import sys

import pytest

from running import ROOT


@pytest.mark.parametrize(
    ("file", "include", "complaint"),
    [
        ("model/a.cpp", '"topology/support/files.h"', ""),
        ("topology/a.cpp", '"topology/support/files.h"', ""),
        ("topology/support/a.cpp", '"topology/graph.h"', "support/ may not use topology/"),
        ("tools/a.cpp", "<memspace/driver.h>", ""),
        ("model/a.cpp", '"backends/registry.h"', "model/ may not use backends/"),
        ("model/a.cpp", "<memspace/driver.h>", "model/ may not use backends/"),
        ("model/a.cpp", '"model/../tools/cli/command.h"', "give its path from the root"),
        ("model/include/memspace/a.h", '"model/rules.h"', "not installed"),
    ],
)
def test_only_includes_from_above_pass(file, include, complaint, tmp_path):
    for name, text in {
        "backends/include/memspace/driver.h": "",
        file: f"#include {include}",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, ROOT / "tools/linters/layers.py", file]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(complaint) and complaint in done.stderr
