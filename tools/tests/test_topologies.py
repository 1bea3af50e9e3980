"""The topo commands, on the shipped machines and on other tools' descriptions of real ones.

Those descriptions are not in the repository. $MEMSPACE_TOPOLOGIES names a folder of them, with an
index.tsv whose columns `file`, `gpus`, `numa_nodes` and `facts` say what each holds.
"""

import csv
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from running import MEMSPACE, ROOT, answer, memspace

SHIPPED = sorted(file.stem for file in (ROOT / "configs").glob("*.yaml"))
MATRIX = ROOT / "configs/imports/four-gpus.txt"
SOURCES = Path(os.environ.get("MEMSPACE_TOPOLOGIES", "absent"))
INDEX = (SOURCES / "index.tsv").read_text().splitlines() if SOURCES.is_dir() else []
ROWS = {row["file"]: row for row in csv.DictReader(INDEX, delimiter="\t")}

needs_sources = pytest.mark.skipif(not ROWS, reason="needs $MEMSPACE_TOPOLOGIES")


def assert_check_passes(topology: str | Path, folder: Path) -> None:
    status, report = answer(
        "check", "--backend=cpu", "--topology", topology, "--cases=100", "--jobs=1", "--out", folder
    )
    assert (status, report["cases"], report["failures"]) == (0, 100, [])


def imported(source: Path, folder: Path) -> Path:
    done = memspace("topo", "import", source, "-o", folder / "machine.yaml")
    assert done.returncode == 0, done.stderr
    return folder / "machine.yaml"


@pytest.mark.parametrize("name", SHIPPED)
def test_check_passes_on_a_shipped_machine(name: str, tmp_path: Path) -> None:
    assert_check_passes(name, tmp_path)


def test_check_passes_on_this_machine_as_probed(tmp_path: Path) -> None:
    assert memspace("topo", "probe", "-o", tmp_path / "here.yaml").returncode == 0
    assert "bandwidth measured" in (tmp_path / "here.yaml").read_text()
    assert_check_passes(tmp_path / "here.yaml", tmp_path)


@needs_sources
@pytest.mark.parametrize("file", ROWS or ["none"])
def test_a_real_machine_has_its_gpus_and_memory_and_passes_check(file: str, tmp_path: Path) -> None:
    row, machine = ROWS[file], imported(SOURCES / file, tmp_path)
    _, shown = answer("topo", "show", machine)
    assert sum(device["kind"] == "gpu" for device in shown["devices"]) == int(row["gpus"])
    nodes = "(ram|hbm)" if "(GPU memory)" in row["facts"] else "ram"
    capacities = [space["capacity"] for space in shown["spaces"] if re.match(nodes, space["name"])]
    assert row["numa_nodes"] in ("-", str(len(capacities)))
    if stated := re.search("NUMA bytes ([^;]*)", row["facts"]):
        assert sorted(capacities) == sorted(map(int, re.findall(r"=(\d+)", stated[1])))
    assert_check_passes(machine, tmp_path)


@needs_sources
@pytest.mark.parametrize(
    "file,path,rate",  # in GB/s, or how the bytes go where the source implies no speed
    [
        ("hwloc/dgx2.xml", "hbm0 nvswitch0 hbm1", 150),
        ("hwloc/dgx2.xml", "hbm0 nvswitch0 nvswitch1 hbm15", 150),
        ("hwloc/dgx2.xml", "hbm0 pcie1 pcie0 ram0", 15.75),
        ("hwloc/power9-lassen-gpu-numa.xml", "hbm2 ram8", 75),
        ("hwloc/mi250x-tioga.xml", "hbm0 hbm7", 100),
        ("hwloc/mi250x-tioga.xml", "hbm4 ram0", 31.51),
        ("hwloc/knl-snc4-hybrid.xml", "ram7 ram7", 90000 * 2**20 / 2e9),
        ("hwloc/memattrs.xml", "ram1 ram1", 20 * 2**20 / 2e9),
        ("hwloc/cxl-dax-v2.xml", "cxl0 pcie1 cxl2", 0.25),
        ("hwloc/cxl-dax-v3.xml", "cxl0 pcie1 cxl2", 0.25),
        ("nccl/azure-ndv5.xml", "hbm7 pcie7 ram1", 63.02),
        ("nccl/azure-ncv4.xml", "hbm0 ram0 ram1 hbm1", 31.5),
        ("nccl/aws-p4d.xml", "hbm1 pcie0 ram0", 15.75),
        ("nccl/aws-p4d.xml", "hbm0 nvswitch0 hbm7", 300),
        ("nccl/dump-8xh800.xml", "hbm0 nvswitch0 hbm7", 200),
        ("nccl/dump-4x4090.xml", "hbm4 ram7", 31.51),
        ("nccl/rccl-8gcd-gfx90a.xml", "hbm0 hbm6", 50),
        ("nvidia-smi/8gpu-nv18-ansi-nics.txt", "hbm0 nvswitch0 hbm7", 450),
        ("nvidia-smi/8xh100-narrow.txt", "hbm7 ram1", "direct"),
        ("nvidia-smi/dgx1-tabs.txt", "hbm0 hbm1", 25),
        ("nvidia-smi/dgx1-tabs.txt", "hbm0 hbm4", 50),
        ("nvidia-smi/dgx1-tabs.txt", "hbm0 pcie0 ram0 ram1 pcie2 hbm5", "staged"),
        ("nvidia-smi/2gpu-phb-no-legend.txt", "hbm0 ram0 hbm1", "staged"),
        ("nvidia-smi/2gpu-phb-nics.txt", "hbm0 ram0 hbm1", "staged"),
        ("nvidia-smi/4gpu-two-socket-nics.txt", "hbm0 ram0 ram1 hbm3", "staged"),
        ("nvidia-smi/4xgh200-markdown.txt", "hbm0 hbm3", 150),
    ],
)
def test_a_real_machine_has_its_links(
    file: str, path: str, rate: float | str, tmp_path: Path
) -> None:
    if file not in ROWS:
        pytest.skip(f"$MEMSPACE_TOPOLOGIES has no {file}")
    stops = path.split()
    _, route = answer("topo", "route", imported(SOURCES / file, tmp_path), stops[0], stops[-1])
    assert [name.replace("pinned", "ram") for name in route["path"]] == stops
    if isinstance(rate, str):
        assert (route["staged"], route["seconds"]) == (rate == "staged", None)
    else:
        assert route["bandwidth"] == pytest.approx(rate * 1e9, rel=1e-3)


def test_a_route_is_explained() -> None:
    text = memspace("topo", "route", "two-gpus-no-peer", "gpu0", "gpu1").stdout
    assert "in pinned, because the spaces are listed under no_peer" in text
    assert re.search(r"bottleneck +link hbm0 -> pcie, 32 GB/s", text)


def test_show_says_who_addresses_what_and_how_fast_each_pair_is() -> None:
    text = memspace("topo", "show", "two-gpus-one-pool").stdout
    assert re.search(r"^pool .* gpu0, gpu1 \(shared\)$", text, re.MULTILINE)
    assert text.splitlines()[-1].split() == ["pool", "32*", "32", "32", "32", "100"]


def test_eight_gpus_are_drawn_as_one_unless_expanded() -> None:
    assert memspace("topo", "draw", "dgx-h100").stdout.count("hbm") == 1
    assert memspace("topo", "draw", "dgx-h100", "--expand").stdout.count("hbm") == 8


@pytest.mark.parametrize("start,newline", [("\ufeff", "\n"), ("", "\r\n"), ("", "\r")])
def test_marks_and_line_endings_change_nothing(start: str, newline: str, tmp_path: Path) -> None:
    for command, file in [("import", MATRIX), ("show", ROOT / "configs/dgx-1.yaml")]:
        (tmp_path / file.name).write_text(start + file.read_text(), "utf-8", newline=newline)
        assert answer("topo", command, tmp_path / file.name) == answer("topo", command, file)


def test_an_import_may_have_16_mib(tmp_path: Path) -> None:
    file = tmp_path / "report.txt"
    file.write_text(MATRIX.read_text().ljust(16 << 20))
    assert memspace("topo", "import", file).returncode == 0
    file.write_text(MATRIX.read_text().ljust((16 << 20) + 1))
    assert "over the limit of 16 MiB" in memspace("topo", "import", file).stderr


def test_a_picture_may_have_2000_parts(tmp_path: Path) -> None:
    def draw(switches: int) -> Any:
        (tmp_path / "t.yaml").write_text(
            f"devices: [{{name: cpu, kind: cpu}}]\nswitches: [{{name: s1..{switches}}}]\n"
            "spaces: [{name: ram, kind: unpinned_host, devices: cpu}]"
        )
        return memspace("topo", "draw", tmp_path / "t.yaml", "--expand")

    assert draw(1997).returncode == 0
    assert "over the limit of 2000" in draw(1998).stderr


ODD_NAME = '<b>"&amp;\\N\\";é'


def odd_topology(folder: Path) -> Path:
    (folder / "odd.yaml").write_text(
        f"name: '{ODD_NAME} -->'\ndevices: [{{name: cpu, kind: cpu}}]\n"
        f"spaces: [{{name: '{ODD_NAME}', kind: unpinned_host, devices: cpu}}]",
        "utf-8",
    )
    return folder / "odd.yaml"


def test_names_stay_text_in_json_and_yaml(tmp_path: Path) -> None:
    again = tmp_path / "again.yaml"
    again.write_text(memspace("topo", "show", odd_topology(tmp_path), "--yaml").stdout, "utf-8")
    assert answer("topo", "show", again)[1]["spaces"][0]["name"] == ODD_NAME
    memspace("topo", "import", MATRIX, "--name", ODD_NAME + "\nlinks: []", "-o", again)
    assert answer("topo", "show", again)[1]["name"] == ODD_NAME + "\nlinks: []"


def test_names_stay_text_in_a_trace(tmp_path: Path) -> None:
    program, trace = tmp_path / "odd.prog", tmp_path / "trace.json"
    program.write_text(f"{ODD_NAME} = queue cpu\nx = alloc u8[8] cpu\nbusy {ODD_NAME} 1s", "utf-8")
    answer("simulate", program, "--topology", odd_topology(tmp_path), "--trace", trace)
    events = json.loads(trace.read_text("utf-8"))["traceEvents"]
    assert {ODD_NAME, f"busy {ODD_NAME} 1s"} <= {event["name"] for event in events}
    assert {"name": ODD_NAME} in [event["args"] for event in events]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_dot_and_svg(tmp_path: Path) -> None:
    assert memspace("topo", "draw", odd_topology(tmp_path), "-o", tmp_path / "t.svg").stderr == ""
    texts = [
        element.text for element in ElementTree.parse(tmp_path / "t.svg").iterfind(".//{*}text")
    ]
    assert ODD_NAME in texts and f"{ODD_NAME} -->" in texts


def fill_the_disk() -> None:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize(
    "command,cause",
    [
        ("topo import CMakeLists.txt -o", "the formats read are"),
        ("topo import configs/imports/four-gpus.txt -o", "cannot be written"),
        ("topo draw dgx-1 -o", "cannot be written"),
        ("simulate configs/schedules/offload.prog --topology gh200 --trace", "cannot be written"),
    ],
)
def test_a_failure_leaves_the_old_output(command: str, cause: str, tmp_path: Path) -> None:
    output = tmp_path / "old.dot"
    output.write_text("old")
    done = subprocess.run(
        [MEMSPACE, *command.split(), output],
        cwd=ROOT,
        preexec_fn=fill_the_disk,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_two_matrices_import_only_if_they_are_the_same(tmp_path):
    pasted = tmp_path / "report.txt"
    pasted.write_text(MATRIX.read_text() * 2)
    assert memspace("topo", "import", pasted).returncode == 0
    pasted.write_text(MATRIX.read_text() + "\n GPU0 GPU1\nGPU0 X PHB\nGPU1 PHB X\n")
    done = memspace("topo", "import", pasted)
    assert done.returncode == 2
    assert "a second matrix" in done.stderr
