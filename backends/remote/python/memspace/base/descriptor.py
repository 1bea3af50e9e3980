"""A DLPack producer that passes on a library's own tensor, and counts the calls of its deleter."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from memspace.base.host import Json, Unsupported, dense_strides, span, strided

# DLPack's type code and bits.
TYPES = {
    "pred": (6, 8),
    "bf16": (4, 16),
    **{f"s{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"f{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"c{bits}": (5, bits) for bits in (64, 128)},
    "f8e3m4": (7, 8),
    "f8e4m3": (8, 8),
    "f8e4m3b11fnuz": (9, 8),
    "f8e4m3fn": (10, 8),
    "f8e4m3fnuz": (11, 8),
    "f8e5m2": (12, 8),
    "f8e5m2fnuz": (13, 8),
    "f8e8m0fnu": (14, 8),
}
TYPE_OF_CODE = {code: name for name, code in TYPES.items()}
GPU_DEVICE_TYPES = (2, 10)  # CUDA and ROCm
LEGACY, VERSIONED = b"dltensor", b"dltensor_versioned"

Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Legacy(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("context", ctypes.c_void_p), ("deleter", Deleter))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def python_function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


capsule_name = python_function("PyCapsule_GetName", ctypes.c_char_p, ctypes.py_object)
capsule_pointer = python_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
new_capsule = python_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)


def contents(capsule: object) -> Legacy | Versioned:
    name = capsule_name(capsule)
    return (Versioned if name == VERSIONED else Legacy).from_address(capsule_pointer(capsule, name))


class Loan:
    """One capsule handed to a consumer. It outlives its return, so that a second one shows."""

    by_address: dict[int, "Loan"] = {}  # noqa: RUF012

    def __init__(self, lender: "Descriptor", versioned: bool) -> None:
        self.lender = lender
        self.returned = False
        self.managed = Versioned(major=1, flags=lender.flags) if versioned else Legacy()
        self.managed.tensor = lender.tensor
        self.managed.deleter = on_delete
        address = ctypes.addressof(self.managed)
        self.capsule = new_capsule(address, VERSIONED if versioned else LEGACY, None)
        Loan.by_address[address] = self

    def give_back(self) -> None:
        if self.returned:
            self.lender.on_release()
        else:
            self.returned = True
            self.lender.let_go()

    @staticmethod
    def return_unused() -> None:
        """What a capsule's destructor does if no consumer took it."""
        for loan in list(Loan.by_address.values()):
            if not loan.returned and capsule_name(loan.capsule) in (LEGACY, VERSIONED):
                loan.give_back()

    @staticmethod
    def forget_returned() -> None:
        for address, loan in list(Loan.by_address.items()):
            if loan.returned:
                del Loan.by_address[address]


def delete(address: int) -> None:
    if address not in Loan.by_address:
        # No reply can name it now, and an exception here would count against the adapter.
        os.write(2, b"the library called the DLPack deleter of a tensor that is not on loan\n")
        os._exit(1)
    Loan.by_address[address].give_back()


on_delete = Deleter(delete)


class Descriptor:
    def __init__(self, source: Any, space: str, on_release: Callable[[], None]) -> None:
        if not hasattr(source, "__dlpack__"):
            raise Unsupported("DLPack")
        self.source = source
        self.space = space
        self.on_release = on_release
        self.holders = 1
        try:
            self.original = source.__dlpack__(max_version=(1, 0))
        except TypeError:
            # This is how the array API standard has a consumer find an older producer.
            self.original = source.__dlpack__()
        managed = contents(self.original)
        self.tensor = Tensor.from_buffer_copy(managed.tensor)
        self.flags = getattr(managed, "flags", 0)
        self.retyped = False

    def retype(self, type: str) -> None:
        """Names the type of a host array that NumPy keeps as bits."""
        if type not in TYPES:
            raise Unsupported(f"{type} in DLPack")
        self.retyped = (self.tensor.code, self.tensor.bits) != TYPES[type]
        self.tensor.code, self.tensor.bits = TYPES[type]

    def use_byte_offset(self) -> None:
        """Points at the 256-byte boundary under the lowest element, as DLPack's header asks."""
        now = self.describe()
        below, _ = span(now["dims"], now["layout"]["strides"])
        self.tensor.data = (now["address"] - below * self.tensor.bits // 8) // 256 * 256
        self.tensor.byte_offset = now["address"] - self.tensor.data

    def use_null_pointer(self) -> None:
        if 0 in self.describe()["dims"]:
            self.tensor.data = self.tensor.byte_offset = 0

    def describe(self) -> Json:
        tensor = self.tensor
        dims = tensor.shape[: tensor.ndim]
        strides = (
            tensor.strides[: tensor.ndim]
            if tensor.strides
            else dense_strides(dims, range(tensor.ndim))
        )
        type = TYPE_OF_CODE[tensor.code, tensor.bits]
        return strided(type, dims, strides, tensor.data + tensor.byte_offset)

    def let_go(self) -> None:
        self.holders -= 1
        if self.holders == 0:
            self.source = self.original = None
            self.on_release()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.device_type, self.tensor.device_id

    def __dlpack__(self, **options: Any) -> object:
        if options.get("copy"):
            # Copying is the producer's job when the consumer asks for it.
            capsule = self.source.__dlpack__(**options)
            if self.retyped:
                contents(capsule).tensor.code = self.tensor.code
            return capsule
        self.holders += 1
        return Loan(self, versioned=(options.get("max_version") or (0,))[0] >= 1).capsule
