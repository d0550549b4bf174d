"""Arrays to and from DLPack's tensors."""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

CPU, CUDA, CUDA_MANAGED = 1, 2, 13
LEGACY_DEFAULT_STREAM = 1
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
KINDS = {code: kind for kind, code in CODES.items()}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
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


capsule_pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_masked(value: Any) -> bool:
    return any(map(is_masked, value)) if isinstance(value, list | tuple) else np.ma.is_masked(value)


def as_numpy(value: Any) -> npt.NDArray[Any]:
    if is_masked(value):
        raise ValueError("its mask would be lost; give mask=, or .astype('f4').filled(numpy.nan)")
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return np.from_dlpack(value)
    return np.asarray(value)


def to_tensor(value: Any) -> tuple[Tensor, object]:
    """Also gives what must be kept for as long as the tensor is used."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        if value.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED):
            # A capsule that is not renamed frees its tensor itself.
            capsule = value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
            return capsule_pointer(capsule, b"dltensor").contents, capsule
    array = as_numpy(value)
    if array.dtype.kind not in CODES or array.itemsize > 16:
        raise ValueError(f"it holds {array.dtype}, not plain numbers")
    # DLPack has one byte order, and counts its strides in elements.
    if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    numbers = ctypes.c_int64 * array.ndim
    shape = numbers(*array.shape)
    strides = numbers(*(stride // array.itemsize for stride in array.strides))
    kind = CODES[array.dtype.kind], 8 * array.itemsize, 1
    return Tensor(array.ctypes.data, CPU, 0, array.ndim, *kind, shape, strides), array


class View:
    """NumPy keeps this as the array's base, and so keeps the owner of the memory."""

    def __init__(self, tensor: Tensor, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data, False),
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "typestr": f"<{KINDS[tensor.code]}{tensor.bits // 8}",
        }


def from_tensor(tensor: Tensor, owner: object) -> npt.NDArray[Any]:
    """Of a dense tensor on the host."""
    return np.asarray(View(tensor, owner))
