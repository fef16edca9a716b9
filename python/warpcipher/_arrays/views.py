"""Where the bytes of a buffer or an array lie, and on which stream they are ready."""

from __future__ import annotations

import sys

from .. import _core
from .._errors import InvalidArgument
from .device_buffer import DLPACK_CUDA, Borrowed, DeviceBuffer
from .streams import LEGACY_STREAM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PER_THREAD_STREAM = 2
_DLPACK_HOST = (1, 3)  # plain and pinned
_DLPACK_GPU = (DLPACK_CUDA, 13)  # plain and managed


class View:
    """An object's bytes, without a copy."""

    __slots__ = ("address", "gpu", "owner", "size", "stream", "stream_is_callers", "stream_owner", "writable")

    def __init__(self, address: int, size: int, writable: bool, owner: object) -> None:
        self.address = address
        self.size = size
        self.writable = writable
        self.owner = owner
        self.gpu: int | None = None
        self.stream = LEGACY_STREAM
        self.stream_is_callers = False  # whether the caller's next work on the array will be on `stream`
        self.stream_owner: object = None

    def on_gpu(self, gpu: int, stream: int | None, stream_owner: object = None) -> View:
        self.gpu = gpu
        self.stream = stream or LEGACY_STREAM
        self.stream_is_callers = stream is not None
        self.stream_owner = stream_owner
        return self

    def require_room(self, size: int) -> None:
        if self.size < size:
            raise InvalidArgument(
                f"out has room for {self.size} bytes, and {size} are needed. Give a larger one."
            )

    def first_bytes(self, size: int) -> memoryview | DeviceBuffer:
        """For the caller, without a copy. No work on them may still be queued."""
        if self.gpu is None:
            return memoryview(_core.export_bytes(self.address, size, None, self.owner))
        memory = (
            self.owner._memory if isinstance(self.owner, DeviceBuffer) else Borrowed(self.address, self.owner)
        )
        part = DeviceBuffer._over(memory, self.gpu, size)
        if self.stream_is_callers:
            part._stream, part._stream_owner = self.stream, self.stream_owner
        return part

    def read(self, start: int, size: int, stream: int) -> bytes:
        """A copy of up to `size` bytes."""
        size = max(0, min(size, self.size - start))
        if self.gpu is None:
            return _core.read_host(self.address + start, size)
        return _core.read_gpu(self.gpu, self.address + start, size, stream)


def view_of(source: Any, name: str, stream: int | None = None) -> View:
    """`name` is the argument's, for errors. An array that has only DLPack is made ready on `stream`.

    Every array that a call takes comes through here, so this is where its storage is checked.
    """
    # PyTorch and CuPy are asked directly for their current stream, which no protocol gives.
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor):
        return _view_of_tensor(torch, source, name, stream, False)
    if (held := _core.hold_buffer(source)) is not None:
        return View(*held)
    if isinstance(source, DeviceBuffer):
        view = View(source._memory.address, source._size, True, source)
        return view.on_gpu(source._gpu, source._stream, source._stream_owner)
    if (cupy := sys.modules.get("cupy")) and isinstance(source, cupy.ndarray):
        _require_contiguous(source.flags.c_contiguous, name)
        current = cupy.cuda.get_current_stream(source.device.id)
        return View(source.data.ptr, source.nbytes, True, source).on_gpu(
            source.device.id, current.ptr, current
        )
    return _view_by_protocol(source, name, stream)


def view_to_write(out: Any, stream: int | None, name: str = "out") -> View:
    if (torch := sys.modules.get("torch")) and isinstance(out, torch.Tensor):
        return _view_of_tensor(torch, out, name, stream, True)
    if (jax := sys.modules.get("jax")) and isinstance(out, jax.Array):
        raise TypeError(f"a JAX array is immutable, so it cannot be {name}. Give another kind, or none.")
    view = view_of(out, name, stream)
    if not view.writable:
        raise InvalidArgument(f"{name} is read-only. Give a writable buffer, such as a bytearray.")
    return view


def host_bytes(source: object, name: str) -> bytes:
    """A copy of a small argument, such as a key or an IV, wherever it lies."""
    if type(source) is bytes:
        return source
    view = view_of(source, name)
    return view.read(0, view.size, view.stream)


def _refuse_strides(name: str) -> InvalidArgument:
    return InvalidArgument(f"{name} is not C-contiguous. Give a contiguous array; none is copied silently.")


def _require_contiguous(contiguous: bool, name: str) -> None:
    if not contiguous:
        raise _refuse_strides(name)


def _remedy_for_text(name: str) -> str:
    """A key or an IV as text is in hex. Its characters would pass for another of twice the size."""
    if name in ("data", "context", "aad"):
        return " Encode the text first."
    return " If it is in hex, use bytes.fromhex(text)."


def _refuse_objects(name: str) -> TypeError:
    return TypeError(f"{name} holds references to objects, not their values. Serialise them to bytes first.")


def _refuse_mask(name: str) -> InvalidArgument:
    return InvalidArgument(f"{name} has a mask, which would be lost. Fill in its missing values first.")


def _refuse_storage(name: str) -> InvalidArgument:
    return InvalidArgument(
        f"{name} does not hold its own bytes: it wraps other arrays, or its storage was freed or shrunk. "
        "Give a plain array, such as a DTensor's to_local() or full_tensor(), or a copy made before the free."
    )


def stored_bytes(torch: Any, tensor: Any, name: str, to_write: bool) -> tuple[int, int, bool, Any]:
    """The fields of a tensor's view. The storage is held, not the tensor, whose `.data` can be replaced."""
    if tensor.layout is not torch.strided or not tensor.is_contiguous():
        raise _refuse_strides(name)
    if tensor.is_conj() or tensor.is_neg():
        raise InvalidArgument(f"{name} is a lazy view of other bytes. Call resolve_conj() and resolve_neg().")
    if tensor.is_quantized and tensor.dtype in (torch.quint4x2, torch.quint2x4):
        raise InvalidArgument(f"{name} packs several values in a byte. Give its int_repr() or dequantize().")
    try:
        storage = tensor.untyped_storage()
        address, size, start = tensor.data_ptr(), tensor.nbytes, storage.data_ptr()
    except RuntimeError:
        raise _refuse_storage(name) from None
    if size and not 0 < start <= address <= start + storage.nbytes() - size:
        raise _refuse_storage(name)
    if to_write and not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)  # or a backward pass would use the new values unawares
    return address, size, True, storage


def _wait_for_copies(torch: Any, name: str) -> None:
    """A non_blocking copy may be filling or reading a pinned tensor, on any GPU that PyTorch has used."""
    for gpu in filter(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count())):
        with torch.cuda.device(gpu):
            if torch.cuda.is_current_stream_capturing():
                raise InvalidArgument(
                    f"{name} is pinned, and the stream is being captured into a CUDA graph. "
                    "Make this call before or after the capture."
                )
            torch.cuda.current_stream().synchronize()


def _view_of_tensor(torch: Any, tensor: Any, name: str, stream: int | None, to_write: bool) -> View:
    is_on_gpu = tensor.is_cuda
    if not (is_on_gpu or tensor.is_cpu):
        raise InvalidArgument(f"{name} is on {tensor.device}. Move it to the CPU or a CUDA device.")
    view = View(*stored_bytes(torch, tensor, name, to_write))
    if not is_on_gpu:
        if stream is None and torch.cuda.is_initialized() and tensor.is_pinned():
            _wait_for_copies(torch, name)
        return view
    gpu = tensor.get_device()
    return view.on_gpu(gpu, torch_stream(torch, gpu))


def torch_stream(torch: Any, gpu: int) -> int:
    # The public call builds a Stream object for each tensor, while the GPU stands idle.
    raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    stream: int = raw_stream(gpu) if raw_stream else torch.cuda.current_stream(gpu).cuda_stream
    return stream


def current_stream(source: Any) -> int | None:
    """PyTorch's current stream, if this is a tensor on a GPU."""
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor) and source.is_cuda:
        return torch_stream(torch, source.get_device()) or LEGACY_STREAM
    return None


def _view_by_protocol(source: Any, name: str, stream: int | None) -> View:
    if (masked := sys.modules.get("numpy.ma")) and isinstance(source, masked.MaskedArray):
        raise _refuse_mask(name)
    # NumPy's dates and bfloat16 have no buffer format, but do have this.
    if isinstance(interface := getattr(source, "__array_interface__", None), dict):
        if getattr(getattr(source, "dtype", None), "hasobject", False):
            raise _refuse_objects(name)
        if isinstance(interface.get("data"), tuple):
            return _view_of_interface(source, interface, name)

    has_dlpack = hasattr(source, "__dlpack__") and hasattr(source, "__dlpack_device__")
    try:
        interface = source.__cuda_array_interface__
    except Exception as error:  # JAX raises several kinds for arrays that only DLPack can carry
        if not has_dlpack and not isinstance(error, AttributeError):
            raise
        interface = None
    if interface is not None and (interface.get("stream") is not None or not has_dlpack):
        view = _view_of_interface(source, interface, name)
        stream = interface.get("stream")
        # A stream that was created lives as long as the array that names it.
        owner = source if stream is not None and stream > _PER_THREAD_STREAM else None
        return view.on_gpu(_core.locate(view.address if view.size else 0), stream, owner)
    if has_dlpack:
        return _view_of_dlpack(source, name, stream or LEGACY_STREAM)

    try:
        buffer = memoryview(source)
    except TypeError:
        hint = _remedy_for_text(name) if isinstance(source, str) else ""
        raise TypeError(
            f"{name} must be bytes, a buffer or an array, not {type(source).__name__}.{hint}"
        ) from None
    with buffer:  # the core declined it for one of these two reasons
        _require_contiguous(buffer.c_contiguous, name)
    raise _refuse_objects(name)


def _view_of_interface(source: object, interface: dict[str, Any], name: str) -> View:
    kind, width = interface["typestr"][1], interface["typestr"][2:].partition("[")[0]
    if kind == "O":
        raise _refuse_objects(name)
    if interface.get("mask") is not None:
        raise _refuse_mask(name)
    size = int(width) * (4 if kind == "U" else 1)
    shape, strides = interface["shape"], interface.get("strides")
    for axis in reversed(range(len(shape))):
        _require_contiguous(not strides or strides[axis] == size or shape[axis] == 1 or 0 in shape, name)
        size *= shape[axis]
    address, read_only = interface["data"]
    if size and not address:
        raise _refuse_storage(name)
    return View(address or 0, size, not read_only, source)


def _view_of_dlpack(source: Any, name: str, stream: int) -> View:
    kind, number = source.__dlpack_device__()
    if kind not in _DLPACK_HOST + _DLPACK_GPU:
        raise InvalidArgument(f"{name} is on neither the CPU nor a CUDA device. Move it to one of them.")
    options = {}
    if kind in _DLPACK_GPU:
        _core.check_stream(number if kind == DLPACK_CUDA else _core.locate(0), stream)
        options["stream"] = stream  # the producer queues a wait on it
    try:
        capsule = source.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # a producer from before DLPack 1.0
        capsule = source.__dlpack__(**options)
    address, size, contiguous, writable = _core.describe_capsule(capsule)
    _require_contiguous(contiguous, name)
    if size and not address:
        raise _refuse_storage(name)
    view = View(address, size, writable, capsule)
    if kind in _DLPACK_GPU:  # DLPack's number for managed memory is always 0
        view.gpu, view.stream = _core.locate(address) if size else int(number), stream
    return view
