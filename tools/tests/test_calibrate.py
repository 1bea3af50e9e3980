"""`topo import` and `topo calibrate` on the output of bandwidth tools.

Real outputs are not in the repository. $MEMSPACE_MEASURED names a folder of them. Rates are read
back with `topo route` and `simulate`, not from the fit's own report.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from running import MEMSPACE, ROOT, answer, memspace

EXAMPLE = ROOT / "configs/imports/two-gpus-nvbandwidth.txt"
MEASURED = Path(os.environ.get("MEMSPACE_MEASURED", "absent"))


def real(name):
    if not (MEASURED / name).is_file():
        pytest.skip(f"needs {name} in $MEMSPACE_MEASURED")
    return MEASURED / name


class Bench:
    """Makes a machine in a folder, and times copies on it."""

    def __init__(self, folder):
        self.folder, self.yaml = folder, folder / "machine.yaml"

    def paste(self, text):
        (self.folder / "paste.txt").write_text(text, "utf-8")
        return self.folder / "paste.txt"

    def load(self, file, *flags):
        done = memspace("topo", "import", file, *flags, "-o", self.yaml)
        assert done.returncode == 0, done.stderr
        return self.yaml.read_text()

    def calibrate(self, *arguments):
        status, report = answer("topo", "calibrate", self.yaml, *arguments, "-o", self.yaml)
        assert status == 0
        return report

    def route(self, source, target, size=10**9):
        return answer("topo", "route", self.yaml, source, target, "--bytes", f"{size}B")[1]

    def rate(self, source, target, size=10**9):
        return size / self.route(source, target, size)["seconds"] / 1e9

    def rates(self, copies):
        """GB/s for each of copies such as "pinned0>hbm0", all at once."""
        program = self.folder / "copies.prog"
        program.write_text(
            "".join(
                f"q = queue gpu0\nx = alloc u8[{10**9}] {source}\ny = put x {target} queue=q\n"
                for source, target in (copy.split(">") for copy in copies)
            )
        )
        _, report = answer("simulate", program, "--topology", self.yaml)
        return [1 / queue["seconds"] for queue in report["queues"]]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def near(value, within=0.05):
    return pytest.approx(value, rel=within)


def uploads(gpus, per_node=99):
    return [f"pinned{i // per_node}>hbm{i}" for i in range(gpus)]


def downloads(gpus, per_node=99):
    return [f"hbm{i}>pinned{i // per_node}" for i in range(gpus)]


def test_h800_has_the_copy_engines_rates_alone_and_together(bench):
    bench.load(real("8xh800.nvbandwidth.txt"))
    assert bench.rate("pinned0", "hbm0") == near(55.28)
    assert bench.rate("hbm0", "pinned0") == near(55.15)
    assert bench.rate("hbm0", "hbm1") == near(176.08)
    assert bench.rates(uploads(8)) == near([55.2] * 8)
    assert bench.rates(downloads(8)) == near([44.8] * 8, 0.1)
    assert bench.rates(["hbm0>hbm1", "hbm1>hbm0"]) == near([174.3] * 2)


def test_old_kernel_rows_of_both_directions_are_sums(bench):
    text = real("8xh800.nvbandwidth.txt").read_text()
    start = text.index("Running device_to_device_bidirectional_memcpy_write_sm")
    bench.load(bench.paste(text[start : text.index("Running all_to_host_memcpy_sm")]))
    assert sum(bench.rates(["hbm0>hbm1", "hbm1>hbm0"])) == near(327.8)


def test_rtx5090_json_has_no_peers_and_a_latency_in_nanoseconds(bench):
    bench.load(real("4xrtx5090.nvbandwidth.json"))
    assert bench.rate("pinned0", "hbm0") == near(56.38)
    assert bench.rate("hbm0", "pinned0") == near(57.0)
    assert bench.rate("hbm0", "hbm0") == near(760.8)
    assert bench.rates(uploads(1) + downloads(1)) == near([44.3] * 2)
    assert bench.rates(downloads(4)) == near([38.1] * 4)
    assert bench.rates(uploads(4)) == near([56.4] * 4)
    assert bench.route("hbm0", "hbm1")["staged"]
    assert bench.route("pinned0", "hbm0", 1)["seconds"] == near(575e-9)


def test_rtx5090_on_its_two_sockets(bench):
    bench.load(real("4xrtx5090.topo.txt"))
    bench.calibrate(real("4xrtx5090.nvbandwidth.json"))
    assert [bench.route(f"hbm{i}", f"pinned{i // 2}")["path"] for i in range(4)] == [
        [f"hbm{i}", f"pinned{i // 2}"] for i in range(4)
    ]
    assert bench.rates(uploads(4, 2)) == near([56.4] * 4)
    assert bench.rates(downloads(4, 2)) == near([38.1] * 4)
    assert bench.rates(uploads(4, 2) + downloads(4, 2)) == near([23.2] * 8)


def test_p2p_test_gives_peers_and_staged_routes(bench):
    text = bench.load(real("4xrtx6000ada.p2p.txt"))
    assert re.search(r"gpu0 -> gpu0, 140.8 GB/s: .* cold start", text)
    assert not bench.route("hbm0", "hbm3")["staged"]
    assert bench.rate("hbm0", "hbm3") == near(26.32)
    assert sum(bench.rates(["hbm0>hbm3", "hbm3>hbm0"])) == near(52.1)
    assert 1.2e-6 < bench.route("hbm0", "hbm3", 16)["seconds"] < 1.45e-6
    assert 2 * bench.rate("hbm0", "hbm0") == near(830)
    bench.yaml.write_text(text + "no_peer: [hbm*]\n")
    assert bench.rate("hbm0", "hbm3") == near(22.2)
    assert sum(bench.rates(["hbm0>hbm3", "hbm3>hbm0"])) == near(31.5)
    assert 10e-6 < bench.route("hbm0", "hbm3", 16)["seconds"] < 14e-6
    bench.load(real("4xrtx6000ada.p2p.txt"), "--pcie-peers", "no")
    assert bench.route("hbm0", "hbm3")["staged"] and bench.rate("hbm0", "hbm3") == near(22.2)


def test_four_runs_of_bandwidth_test_without_the_cached_copy(bench):
    text = bench.load(real("4xrtx6000ada.bandwidthtest.txt"))
    for gpu in range(4):
        assert bench.rate("pinned0", f"hbm{gpu}") == near(26.8)
        assert bench.rate(f"hbm{gpu}", "pinned0") == near(26.3)
    assert "stayed in the cache" in text and 2 * bench.rate("hbm0", "hbm0") < 1000


def test_measured_peer_access_replaces_what_the_matrix_implies(bench):
    bench.load(real("4xrtx6000ada.topo.txt"))
    assert bench.route("hbm0", "hbm3")["staged"]
    bench.calibrate(real("4xrtx6000ada.p2p.txt"), real("4xrtx6000ada.bandwidthtest.txt"))
    route = bench.route("hbm0", "hbm3")
    assert (route["staged"], route["path"]) == (False, ["hbm0", "ram0", "ram1", "hbm3"])
    assert bench.rate("hbm0", "hbm3") == near(26.32)


def test_two_tools_in_one_paste_give_host_peer_and_staged_rates(bench):
    files = [real("4xrtx6000ada.bandwidthtest.txt"), real("4xrtx6000ada.p2p.txt")]
    text = bench.load(bench.paste("me@box:~$ ./run\n".join(file.read_text() for file in files)))
    assert (bench.rate("pinned0", "hbm0"), bench.rate("hbm0", "hbm1")) == near((26.8, 26.32))
    bench.yaml.write_text(text + "no_peer: [hbm*]\n")
    assert bench.rate("hbm0", "hbm1") == near(22.2)


def test_rocm_bandwidth_test_numbers_nodes_and_then_gpus(bench):
    text = bench.load(real("4xmi210.rocm-bandwidth-test.txt"))
    assert len(re.findall("kind: gpu", text)) == len(re.findall("kind: unpinned", text)) == 4
    for node, gpu in [(0, 0), (1, 3)]:
        assert bench.rate(f"pinned{node}", f"hbm{gpu}") == near(26.98)
        assert bench.rate(f"hbm{gpu}", f"pinned{node}") == near(28.17)
    assert 40.4 < sum(bench.rates(uploads(1) + downloads(1))) < 42.6
    assert bench.rate("hbm0", "hbm1") == near(42.2)
    assert sum(bench.rates(["hbm0>hbm1", "hbm1>hbm0"])) == near(80.9)
    assert "printed as zero" not in text and "bandwidth: 0" not in text


def test_rocm_smi_joins_every_pair_and_places_each_gpu(bench):
    bench.load(real("4xmi210.rocm-smi-topo.txt"))
    for i in range(4):
        assert bench.route(f"hbm{i}", f"hbm{(i + 1) % 4}")["path"] == [
            f"hbm{i}",
            f"hbm{(i + 1) % 4}",
        ]
        assert bench.route(f"hbm{i}", f"ram{i}")["path"] == [f"hbm{i}", f"ram{i}"]


def test_mlc_gives_reads_writes_and_the_link_between_sockets(bench):
    bench.load(real("2xicelake.mlc.txt"))
    assert bench.rate("ram0", "ram1") == near(55.7)
    assert bench.route("ram0", "ram1", 1)["seconds"] == near(142.7e-9)
    assert 4 * bench.rate("ram0", "ram0") == near(291.8)
    assert "read_bandwidth: 175." in bench.yaml.read_text()
    figures = bench.calibrate(real("2xicelake.mlc.txt"))["figures"]
    assert [f["fitted"] for f in figures if f["test"] == "peak, all reads"] == near([351.8e9])
    assert [f["measured"] for f in figures if f["unexplained"]] == near([89.2e-9, 89e-9], 1e-6)


def test_sums_alone_need_the_number_of_gpus(bench):
    sums = real("4xgb200.nvbandwidth-sums.txt")
    done = memspace("topo", "import", sums)
    assert done.returncode == 2 and re.search(r":1: .*suggest 4.*--gpus", done.stderr)
    bench.load(sums, "--gpus", 4)
    assert bench.rate("pinned0", "hbm0") == near(200.7)
    assert bench.rate("hbm0", "pinned0") == near(193.5)
    assert bench.rate("hbm0", "hbm1") == near(775.1)
    assert bench.rates(uploads(4)) == near([168.5] * 4, 0.1)
    assert bench.rates(downloads(4)) == near([182.1] * 4, 0.1)
    assert bench.rates(uploads(4) + downloads(4)) == near([82] * 8, 0.1)


def test_a_sweep_of_sizes_gives_the_cost_of_a_copy(bench):
    bench.load(real("v100-pcie.bandwidthtest-shmoo.txt"))
    assert bench.rate("pinned0", "hbm0") == near(12.4)
    assert bench.rate("pinned0", "hbm0", 32000) == near(5.9)
    assert bench.route("pinned0", "hbm0", 1)["seconds"] == near(2.7e-6, 0.1)


def test_each_figure_says_where_it_is_from(bench):
    status, report = answer("topo", "calibrate", "two-rtx4090", EXAMPLE)
    assert status == 0 and report["errors"]["fitted"]["worst"] < 0.05
    for line in report["yaml"].splitlines():
        entry, _, comment = line.partition("  # ")
        for key in re.findall(r"(\w+): [\d.]+ \w", entry if entry.startswith("  - ") else ""):
            assert re.search(rf"\b{key} (measured|fitted|assumed)", comment), line
    assert re.search(r"\[hbm0, ram0\].*# bandwidth measured", report["yaml"])
    assert "capacity assumed; read_bandwidth fitted; write_bandwidth fitted" in report["yaml"]


def test_a_held_out_figure_is_predicted_without_itself(bench):
    odd = bench.paste(EXAMPLE.read_text().replace("455.30", "300.00"))
    _, report = answer("topo", "calibrate", "two-rtx4090", odd, "--hold-out")
    [figure] = [figure for figure in report["figures"] if figure["measured"] == 300e9]
    assert (figure["fitted"], figure["figure_held_out"]) == near((300e9, 456e9), 0.01)
    assert figure["test_held_out"] > 400e9


def test_what_no_figure_explains_is_listed(bench):
    odd = bench.paste(EXAMPLE.read_text().replace("17.90", "40.00"))
    text = memspace("topo", "calibrate", "two-rtx4090", odd, "-o", bench.yaml).stdout
    assert re.search(r"paste.txt:\d+: all_to_host_memcpy_ce, .* measured 40 GB/s, predicted", text)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "me@box:~$ ./nvbandwidth\n" + text + "me@box:~$ \n",
        lambda text: text + text,
        lambda text: text.replace("\n", "\r\n").replace("  ", "\u00a0 "),
        lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
        lambda text: "".join(f"0: {line}\n" for line in text.splitlines()),
        lambda text: "".join(f"[2025-01-02 10:11:12] {line}\n" for line in text.splitlines()),
        lambda text: re.sub(r"Running .*\n", "", text),
        lambda text: text[: text.index("25.70") + 3],
        lambda text: text.replace("25.00", "  N/A"),
    ],
)
def test_pasted_forms_give_the_same_rate(change, bench):
    bench.load(bench.paste(change(EXAMPLE.read_text())))
    assert bench.rate("pinned0", "hbm1") == near(25.1, 0.02)


@pytest.mark.parametrize(
    "old,new,message",
    [
        ("25.10", "25,10", r":9: '25,10' is not a figure; write it with a decimal point"),
        ("25.10", "-25.1", r":9: '-25.1' is not a figure"),
        ("25.10", "", r":9: this row has 1 figures for 2 columns"),
        ("Device 1: NVIDIA GeForce", "Device 0:", r":4: GPU 0 is .* keep the runs of one machine"),
        ("Device 1:", "Device 128:", r":4: device or node 128 is not from 0 to 127"),
        ("An example", '{"nvbandwidth": {\n"testcases": [\n!', r":3: .*JSON is cut short"),
    ],
)
def test_damage_gets_its_line_and_cause(old, new, message, bench):
    done = memspace("topo", "import", bench.paste(EXAMPLE.read_text().replace(old, new)))
    assert (done.returncode, done.stdout) == (2, "") and re.search(message, done.stderr)


def test_measurements_must_be_of_the_topology():
    done = memspace("topo", "calibrate", "one-gpu", EXAMPLE)
    assert done.returncode == 2 and ":9: the topology 'one-gpu' has no GPU 1" in done.stderr
    done = memspace("topo", "calibrate", "one-gpu", ROOT / "configs/imports/four-gpus.txt")
    assert done.returncode == 2 and "holds no measured rate" in done.stderr


def bandwidth_test(direction, memory, rate):
    return (
        f" {direction} Bandwidth, 1 Device(s)\n {memory} Memory Transfers\n"
        f"   Transfer Size (Bytes)\tBandwidth(MB/s)\n   33554432\t\t{rate * 1e9 / 2**20:.1f}\n\n"
    )


def test_directions_and_pageable_memory_get_their_own_rates(bench):
    rates = {("pinned0", "hbm0"): 24, ("hbm0", "pinned0"): 13, ("ram0", "hbm0"): 9}
    bench.load(
        bench.paste(
            bandwidth_test("Host to Device", "PINNED", 24)
            + bandwidth_test("Device to Host", "PINNED", 13)
            + bandwidth_test("Host to Device", "PAGEABLE", 9)
        )
    )
    assert {ends: bench.rate(*ends) for ends in rates} == near(rates, 0.01)


@pytest.mark.parametrize("down", [22, 23.9, 24.5, 25, 25.9, 26.1, 26.2, 26.5, 27.4])
def test_a_links_rate_is_not_put_on_host_memory(down, bench):
    run = bandwidth_test("Host to Device", "PINNED", 25)
    run += bandwidth_test("Device to Host", "PINNED", down)
    bench.load(bench.paste("".join(f" Device {i}: NVIDIA L40\n{run}" for i in range(4))))
    assert bench.rates(uploads(4)) == near([25] * 4)
    assert bench.rates(downloads(4)) == near([down] * 4)


def test_pairs_with_and_without_peer_access_each_get_their_rate(bench):
    bench.load(
        bench.paste(
            "P2P Connectivity Matrix\nD\\D 0 1 2\n0 1 1 0\n1 1 1 1\n2 0 1 1\n"
            "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\nD\\D 0 1 2\n"
            "0 800.0 48.0 11.0\n1 48.0 800.0 24.0\n2 11.0 24.0 800.0\n"
        )
    )
    rates = {("hbm0", "hbm1"): 48, ("hbm2", "hbm1"): 24, ("hbm0", "hbm2"): 11}
    assert {ends: bench.rate(*ends, 160_000_000) for ends in rates} == near(rates, 0.01)
    assert bench.route("hbm0", "hbm2")["staged"]


def test_rocm_table_of_sizes(bench):
    rows = "".join(
        f"{size} KB {us:.3f} {size * 1.024 / us:.3f} {us:.3f} {size * 1.024 / us:.3f}\n"
        for size, us in ((size, 5 + size * 1.024 / 25) for size in (1, 16, 256, 1000))
    )
    bench.load(
        bench.paste(
            "==== Unidirectional Benchmark Result ====\n"
            "==== Src Device Id: 0 Src Device Type: Cpu ====\n"
            "==== Dst Device Id: 2 Dst Device Type: Gpu ====\n"
            f"Data Size Avg Time(us) Avg BW(GB/s) Min Time(us) Peak BW(GB/s)\n{rows}"
        )
    )
    assert bench.rate("pinned0", "hbm0") == near(25)
    assert bench.route("pinned0", "hbm0", 1)["seconds"] == near(5e-6)


def nccl(gpu, speed="2.5 GT/s PCIe"):
    return (
        f'<system version="1"><cpu numaid="0"><pci busid="1" class="0x030200" link_speed="{speed}"'
        f' link_width="16"><gpu dev="0">{gpu}</gpu></pci></cpu></system>'
    )


@pytest.mark.parametrize(
    "link,rate",
    [('<c2c bw="43125" count="8"/>', 345), ('<nvlink count="3" tclass="0x068001"/>', 75)],
)
def test_a_link_to_the_cpu_replaces_pcie(link, rate, bench):
    text = bench.load(bench.paste(nccl(link)))
    assert bench.rate("hbm0", "ram0") == near(rate, 1e-3)
    assert "idle" not in text and "nvswitch" not in text


def idle_bridge():
    sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" os_index="0"'
    return f"""<topology version="3.0"><object type="Machine" {sets} id="obj1">
      <object type="NUMANode" {sets} local_memory="4096"/><object type="PU" {sets}/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-01]">
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-01]"
              pci_busid="0000:00:01.0" pci_type="0604 [1022:1453] [0000:0000] 00 00"
              pci_link_speed="1.0">
      <object type="PCIDev" pci_busid="0000:01:00.0" pci_link_speed="31.5"
              pci_type="0300 [1002:66a1] [1002:0834] 00 00">
      <object type="OSDev" name="rsmi0" osdev_type="12"/>
      </object></object></object></object><info name="Backend" value="Linux"/></topology>"""


@pytest.mark.parametrize("source", ["hwloc 3", "nccl", "idle_link.xml"])
def test_an_idle_link_is_warned_of_until_its_speed_is_given(source, bench):
    texts = {"hwloc 3": idle_bridge(), "nccl": nccl("")}
    file = bench.paste(texts[source]) if source in texts else real(f"../cases/modelling/{source}")
    done = memspace("topo", "import", file)
    assert re.search(r"^# .*idle link.*--host-link", done.stdout, re.MULTILINE)
    assert "idle link" in done.stderr
    assert "idle link" not in bench.load(file, "--host-link", "25GB/s")
    assert bench.rate("hbm0", "ram0") == near(25, 1e-3)


@pytest.mark.parametrize(
    "name,capacity",
    [
        ("NVIDIA H100 80GB HBM3", 80),
        ("NVIDIA A100-SXM4-40GB", 40),
        ("Tesla V100-PCIE-32GB", 32),
        ("NVIDIA GeForce RTX 5090", 32),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 96),
        ("NVIDIA GH200 480GB", 96),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", 16),
        ("NVIDIA RTX 4000 Ada Generation", 20),
        ("AMD Instinct MI300X", 192),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None),
    ],
)
def test_gpu_takes_the_names_that_tools_print(name, capacity):
    done = memspace("topo", "import", ROOT / "configs/imports/four-gpus.txt", "--gpu", name)
    assert f"capacity: {capacity} GB" in done.stdout if capacity else "not known" in done.stderr


@pytest.mark.parametrize("staged", [None, 22])
def test_slow_peers_keep_their_rate_though_the_host_is_faster(staged, bench):
    matrix = "Unidirectional P2P={} Bandwidth Matrix (GB/s)\nD\\D 0 1\n0 900 {}\n1 {} 900\n"
    text = "".join(f"Device: {i}, NVIDIA GeForce RTX 4090, pciBusID: {i}\n" for i in range(2))
    text += matrix.format("Disabled", staged, staged) if staged else ""
    bench.load(bench.paste(text + matrix.format("Enabled", 10, 10)))
    assert bench.rate("hbm0", "hbm1") == near(10, 0.01)


def table_from(script, *arguments):
    text = subprocess.check_output(
        [ROOT / "tools/modelling" / script, *arguments],
        text=True,
        env=os.environ | {"MEMSPACE": MEMSPACE},
    )
    return [line.strip("| ").split(" | ") for line in text.splitlines()[2:] if line[:1] == "|"]


def test_held_out_errors_are_as_small_as_the_page_says():
    real("8xh800.nvbandwidth.txt")
    rows = {
        name: [float(number) for number in re.findall(r"([\d.]+)%", figures_held_out)]
        for name, _, _, figures_held_out, _ in table_from("held_out.py", MEASURED)
    }
    assert all(median < 10 for median, _ in rows.values()) and rows["All"][1] < 40
    missed = {name for name, (_, worst) in rows.items() if worst > 25}
    assert missed <= {"8 H800", "4 RTX 6000 Ada", "All"}


def test_the_measured_machines_give_their_published_figures():
    rows = table_from("errors.py", "--measured")
    assert len(rows) == 25
    assert [what for _, what, _, _, error in rows if abs(int(error[:-1])) > 5] == [
        "GPU to GPU, peer access off",
        "host to GPU, by a kernel",
        "the same, both directions summed",
    ]
