"""Type aliases. Modules that load at start-up import this only under TYPE_CHECKING."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

# A C-contiguous buffer, or an array with `__dlpack__` or `__cuda_array_interface__`.
Data: TypeAlias = object

# `out` if one was given; or else bytes for host data, and a DeviceBuffer for GPU data.
Result: TypeAlias = Any

# A CUDA stream's handle, or a PyTorch or CuPy stream.
Stream: TypeAlias = object

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# Called with the input bytes done, and their total if it is known.
Progress: TypeAlias = Callable[[int, int | None], object]

# The options of a URL's fsspec client.
StorageOptions: TypeAlias = Mapping[str, Any] | None

# Gives some data's first n bytes, or all that there are. It may be called again with any n.
Peek: TypeAlias = Callable[[int], bytes]
