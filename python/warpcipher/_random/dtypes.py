"""The type of an array's numbers, whichever library it is from."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _core
from .._arrays.device_buffer import DeviceBuffer
from .._arrays.views import View
from .._errors import InvalidArgument


class Dtype(NamedTuple):
    name: str
    code: int  # the C interface's
    width: int
    integers: range | None


def _list_dtypes() -> dict[str, Dtype]:
    """In the order of warpcipher/random.h."""
    rows: list[tuple[str, int, range | None]] = [("bool", 1, range(2))]
    for bits in (8, 16, 32, 64):
        rows.append((f"int{bits}", bits // 8, range(-(2 ** (bits - 1)), 2 ** (bits - 1))))
        rows.append((f"uint{bits}", bits // 8, range(2**bits)))
    rows += [("float16", 2, None), ("bfloat16", 2, None), ("float32", 4, None), ("float64", 8, None)]
    return {name: Dtype(name, code, width, integers) for code, (name, width, integers) in enumerate(rows, 1)}


DTYPES = _list_dtypes()

_KINDS = {"i": "int", "u": "uint", "f": "float", "b": "bool"}  # of the array interface
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
_STRUCT_KINDS = {
    code: kind
    for codes, kind in (("bhilqn", "int"), ("BHILQNc", "uint"), ("efd", "float"), ("?", "bool"))
    for code in codes
}


def dtype_of(array: Any, view: View, name: str) -> Dtype:
    """`view` is the array's own, and `name` the argument's."""
    found = name_of_dtype(array, view)
    if (dtype := DTYPES.get(found)) is None:
        raise InvalidArgument(
            f"{name} has the dtype {found}. Give bool, an integer, float16, bfloat16, float32 or float64, "
            "in this machine's byte order."
        )
    return dtype


def name_of_dtype(array: Any, view: View) -> str:
    found = _ask_for_dtype(array, view)
    return "bool" if found == "bool8" else found


def _ask_for_dtype(array: Any, view: View) -> str:
    if isinstance(array, DeviceBuffer):
        return "uint8"
    if type(view.owner).__name__ == "PyCapsule":
        code, bits, lanes = _core.capsule_dtype(view.owner)
        return f"{_DLPACK_KINDS.get(code, f'code {code} of ')}{bits}" + f"x{lanes}" * (lanes != 1)
    if (text := str(getattr(array, "dtype", "")).removeprefix("torch.")).isidentifier():
        return text  # NumPy, CuPy and PyTorch print its name
    for protocol in ("__cuda_array_interface__", "__array_interface__"):
        if (interface := getattr(array, protocol, None)) is not None:
            typestr: str = interface["typestr"]
            known = typestr[0] != ">" and typestr[1] in _KINDS
            return f"{_KINDS[typestr[1]]}{8 * int(typestr[2:])}" if known else typestr
    with memoryview(array) as buffer:
        kind = _STRUCT_KINDS.get(buffer.format.lstrip("@=<"))
        return f"{kind}{8 * buffer.itemsize}" if kind else repr(buffer.format)
