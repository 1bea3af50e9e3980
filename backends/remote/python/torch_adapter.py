"""PyTorch: tensors on the CPU and on each CUDA device."""

import inspect
from typing import Any

import numpy as np
import torch

import host
from descriptor import Descriptor
from host import NUMPY_TYPES, Host, Json, Unsupported
from strided import StridedAdapter, machine, usual_capabilities

host.require(torch, 2, 0)
FROM_DLPACK_TAKES_COPY = "copy" in inspect.signature(torch.from_dlpack).parameters

NAMES = {name: dtype.name for name, dtype in NUMPY_TYPES.items()} | {
    "bf16": "bfloat16",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2": "float8_e5m2",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
DTYPES = {type: getattr(torch, name) for type, name in NAMES.items() if hasattr(torch, name)}
TYPES = {dtype: type for type, dtype in DTYPES.items()}
# The documentation calls these shell types, with few operators.
SHELL_TYPES = ["u16", "u32", "u64", *(type for type in DTYPES if type.startswith("f8"))]


def bits_of(type: str) -> np.dtype[Any]:
    """A dtype for its values that every PyTorch shares with NumPy. uint16 is not one."""
    return np.dtype("int16") if type == "bf16" else host.storage_dtype(type)


def has_dlpack_code(type: str) -> bool:
    try:
        torch.empty(1, dtype=DTYPES[type]).__dlpack__()
    except (RuntimeError, BufferError):
        return False
    return True


def device_of(space: str) -> torch.device:
    return torch.device("cpu" if space == "ram" else f"cuda:{space.removeprefix('hbm')}")


class TorchAdapter(StridedAdapter[torch.Tensor]):
    types = list(DTYPES)  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        self.gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0

    def greeting(self) -> Json:
        capabilities = usual_capabilities(self.types, self.gpus)
        capabilities["undeclared"]["compute"] += SHELL_TYPES
        # Tensor.view(dtype) asks more of the strides and the offset than the bytes need.
        capabilities["undeclared"]["view"] = ["retype"]
        if host.release_of(torch) < (2, 10):
            # Older releases have types that are newer than their DLPack.
            lacking = [type for type in DTYPES if not has_dlpack_code(type)]
            capabilities["undeclared"] |= {"export": lacking, "import": lacking}
        if self.gpus:
            capabilities["undeclared"]["raw"] = ["from-buffer"]
        return {
            "topology": machine(self.gpus) | {"name": "torch"},
            "capabilities": capabilities,
            "remarks": [
                f"PyTorch {torch.__version__}",
                *(f"gpu{i} is {torch.cuda.get_device_name(i)}" for i in range(self.gpus)),
            ],
        }

    def describe_buffer(self, buffer: torch.Tensor) -> Json:
        space = f"hbm{buffer.device.index}" if buffer.is_cuda else "ram"
        seen = host.strided(TYPES[buffer.dtype], buffer.shape, buffer.stride(), buffer.data_ptr())
        return seen | {"space": space}

    def read_buffer(self, buffer: torch.Tensor) -> bytes:
        bits = torch.from_numpy(np.empty(0, bits_of(TYPES[buffer.dtype]))).dtype
        return bytes(buffer.cpu().view(bits).numpy().tobytes())

    def view_buffer(self, buffer: torch.Tensor, how: str, fields: Json) -> torch.Tensor:
        if how == "select":
            return buffer[host.selection(**fields)]
        if how == "transpose":
            return buffer.permute(fields["axes"])
        if how == "reshape":
            return buffer.view(fields["dims"])
        if how == "broadcast":
            return buffer.expand(fields["dims"])
        if how == "retype":
            return buffer.view(DTYPES[fields["type"]])
        raise Unsupported(how)

    def fill_buffer(self, buffer: torch.Tensor, value: Host, window: Json | None) -> None:
        part, element = self.part(buffer, window), self.operand(value)
        self.one_of(lambda: part.fill_(element), lambda: part.copy_(element))

    def from_dlpack(self, descriptor: Descriptor, copy: bool | None) -> torch.Tensor:
        if copy is not None and FROM_DLPACK_TAKES_COPY:
            return torch.from_dlpack(descriptor, copy=copy)
        shared = torch.from_dlpack(descriptor)
        return shared.clone() if copy else shared

    def settle(self) -> None:
        for gpu in range(self.gpus):
            torch.cuda.synchronize(gpu)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError | torch.cuda.OutOfMemoryError)

    def operand(self, array: Host | torch.Tensor) -> torch.Tensor:
        if not isinstance(array, Host):
            return array
        return torch.from_numpy(array.array.view(bits_of(array.type))).view(DTYPES[array.type])

    def empty(self, type: str, dims: list[int], order: list[int], space: str) -> torch.Tensor:
        dtype, device = DTYPES[type], device_of(space)
        if hasattr(torch, "empty_permuted"):
            return torch.empty_permuted(dims, order, dtype=dtype, device=device)
        dense = torch.empty([dims[axis] for axis in order], dtype=dtype, device=device)
        return dense.permute(np.argsort(order).tolist())

    def convert(self, source: torch.Tensor, space: str, copy: bool | None) -> torch.Tensor:
        device = device_of(space)
        if copy is False:
            return torch.asarray(source, device=device, copy=False)
        return self.one_of(
            lambda: source.to(device, copy=bool(copy)),
            lambda: torch.asarray(source, device=device, copy=copy),
            lambda: source.to(device).clone() if copy else source.to(device).contiguous(),
        )

    def assign(self, target: torch.Tensor, source: torch.Tensor) -> None:
        self.one_of(lambda: target.copy_(source), lambda: target.__setitem__(..., source))

    def op_export(self, source: Any, **options: bool) -> Descriptor:  # type: ignore[override]
        # A tensor can be exported only while its device is the current one.
        with torch.cuda.device(source.device if getattr(source, "is_cuda", False) else -1):
            return super().op_export(source, **options)

    def op_compute(
        self, source: Host | torch.Tensor, device: str, widen: str | None = None
    ) -> torch.Tensor:
        values = self.operand(source)
        return (values.to(DTYPES[widen]) if widen else values) + 1


def make() -> TorchAdapter:
    return TorchAdapter()
