"""The runtimes that tools/setup/runtimes installs, and how to check each."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from running import ROOT, memspace, slow

CACHE = Path(os.environ.get("MEMSPACE_CACHE") or Path.home() / ".cache/memspace")


def skip_without_pjrt():
    if "built without" in memspace("capabilities", "--backend", "pjrt:none").stderr:
        pytest.skip("memspace was built without the PJRT header")


@dataclass(frozen=True)
class Runtime:
    name: str  # of its file in configs/known
    title: str  # in docs/runtimes.md
    backend: str
    environment: str
    home: str = "_device"  # how the names of JAX's default spaces end

    @property
    def python(self):
        folder = CACHE / self.environment
        if not (folder / "pins").exists():
            pytest.skip(f"needs tools/setup/runtimes {self.environment}")
        return folder / "bin/python"

    @property
    def flags(self):
        if self.backend != "pjrt":
            return ["--backend", self.backend, "--python", self.python]
        skip_without_pjrt()
        (plugin,) = self.python.parents[1].glob("lib/*/site-packages/xla_plugins/*/xla_cpu_pjrt.so")
        return ["--backend", f"pjrt:{plugin}", "--plugin-option", "cpu_device_count=2"]

    @property
    def campaign_flags(self):
        """With an adapter that steps around a bug, if after it a campaign may fail anywhere."""
        stand_in = ROOT / f"tools/tests/stand_ins/{self.name}.py"
        return ["--backend", stand_in, "--python", self.python] if stand_in.exists() else self.flags

    @property
    def known(self):
        return ROOT / f"configs/known/{self.name}.yaml"

    def case(self, *others, name=""):
        marks = [] if self.environment == "default" else [slow]
        return pytest.param(self, *others, marks=marks, id=f"{self.name} {name}".strip())


# The versions of a library go from the oldest to the newest.
RUNTIMES = {
    runtime.name: runtime
    for runtime in [
        Runtime("numpy-2.0", "NumPy 2.0", "numpy", "numpy-2.0"),
        Runtime("numpy-2.4", "NumPy 2.4", "numpy", "default"),
        Runtime("numpy-2.5", "NumPy 2.5", "numpy", "newest"),
        Runtime("jax-0.5.2", "JAX 0.5.2", "jax", "jax-0.5.2", "_unpinned_host"),
        Runtime("jax-0.6.2", "JAX 0.6.2", "jax", "jax-0.6.2", "_unpinned_host"),
        Runtime("jax-0.10.2", "JAX 0.10.2", "jax", "default"),
        Runtime("jax-0.12.2", "JAX 0.12.2", "jax", "newest"),
        Runtime("torch-2.0", "PyTorch 2.0", "torch", "torch-2.0"),
        Runtime("torch-2.13", "PyTorch 2.13", "torch", "torch-2.13"),
        Runtime("torch-2.14", "PyTorch 2.14", "torch", "torch-2.14"),
        Runtime("torch-2.16", "PyTorch 2.16", "torch", "torch-2.16"),
        Runtime("dpctl-0.22", "dpctl 0.22", "dpctl", "dpctl"),
        Runtime("dpnp-0.20", "dpnp 0.20", "dpnp", "dpnp"),
        Runtime("warp-1.20", "Warp 1.20", "warp", "others"),
        Runtime("mlx-0.32", "MLX 0.32", "mlx", "others"),
        Runtime("tinygrad-0.14", "tinygrad 0.14", "tinygrad", "others"),
        Runtime("xla-cpu-pjrt-0.0.1", "xla-cpu-pjrt 0.0.1", "pjrt", "default"),
    ]
}
# Several libraries in one process. Each known file includes those of the members.
PAIRS = {
    runtime.name: runtime
    for runtime in [
        Runtime("numpy-2.5+jax-0.12.2", "NumPy+JAX 2.5+0.12.2", "numpy+jax", "torch-2.16"),
        Runtime("numpy-2.5+torch-2.16", "NumPy+PyTorch 2.5+2.16", "numpy+torch", "torch-2.16"),
        Runtime("jax-0.12.2+torch-2.16", "JAX+PyTorch 0.12.2+2.16", "jax+torch", "torch-2.16"),
    ]
}
EVERY = RUNTIMES | PAIRS
NEWEST = list({runtime.backend: runtime for runtime in EVERY.values()}.values())
