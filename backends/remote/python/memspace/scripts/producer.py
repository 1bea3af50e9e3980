"""A script holds this source where it must edit a DLPack descriptor, or watch its deleter."""

import ctypes
from typing import Any

# The start of what a script holds.


class Managed(ctypes.Structure):
    """DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_and_rank", ctypes.c_int32 * 3),
        ("code", ctypes.c_uint8),
        ("shape_and_strides", ctypes.c_void_p * 2),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


class Producer:
    """Hands on an array's own capsule, whose fields are in `tensor`."""

    def __init__(self, array: Any) -> None:
        self.capsule, self.device = array.__dlpack__(), array.__dlpack_device__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_in = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        self.tensor = Managed.from_address(pointer_in(self.capsule, b"dltensor"))

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> Any:
        return self.device
