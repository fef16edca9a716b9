"""Secure random numbers, from AES-256-CTR, written straight into arrays on the host or a GPU.

from warpcipher.random import Generator
Generator().normal(torch.empty(1 << 20, device="cuda"))
"""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core
from ._arrays.ordering import Ordering
from ._arrays.views import View, host_bytes, view_to_write
from ._errors import InvalidArgument
from ._log import explainer
from ._options import parse_device, parse_threads, whole_number
from ._random.dtypes import DTYPES, Dtype, dtype_of, name_of_dtype

if TYPE_CHECKING:
    from ._types import Data, Stream

__all__ = ["Generator"]

_Array = TypeVar("_Array")


class Generator:
    """A source of secure random numbers. Any number of threads may use one at once.

    Each `out` is a writable, contiguous array on the host or a GPU, and its dtype is followed. Work on a GPU
    is queued on the array's current stream, or on `stream`. A call that is refused writes nothing.

    Args:
        seed: 32 secret, uniformly random bytes, which make the numbers the same in each run and on every
            device. Such a generator cannot be copied, pickled or used after a fork. Without a seed, each call
            takes a fresh key from the operating system.
        device: "auto" makes numbers where the array lies. Or "cpu", "cuda" or "cuda:N".
        threads: A cap on host threads. By default, all that the process may use.

    Raises:
        InvalidArgument: The seed has another size, or there is no such device.
    """

    __slots__ = ("_core", "_is_seeded", "_options")

    def __init__(self, seed: Data | None = None, *, device: str = "auto", threads: int | None = None) -> None:
        self._is_seeded = seed is not None
        self._options = {"device": device, "threads": threads}
        key = b"" if seed is None else host_bytes(seed, "seed")
        self._core = _core.random.Generator(
            key, self._is_seeded, parse_device(device), parse_threads(threads)
        )

    def __repr__(self) -> str:
        return f"<warpcipher.random.Generator {'with a seed' if self._is_seeded else 'with no seed'}>"

    def __getstate__(self) -> dict[str, Any]:
        if self._is_seeded:
            raise TypeError(
                "a seeded generator cannot be copied or pickled, since both copies would give the same "
                "numbers. Make another, with generator.bytes(32) as its seed."
            )
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        Generator.__init__(self, **options)

    def bytes(self, n: int) -> builtins.bytes:
        """Draws bytes. With a seed, they are AES-256-CTR's keystream from the next whole block.

        Args:
            n: How many.

        Returns:
            The bytes.

        Raises:
            InvalidArgument: `n` is negative, or the generator was seeded before a fork.
        """
        result, address = _core.new_bytes(whole_number(n, "n", 0, 2**62))
        target = View(address, len(result), True, result), DTYPES["uint8"]
        self._draw(_core.random.BYTES, [target], Ordering(None))
        return result

    def fill(self, out: _Array, *, stream: Stream | None = None) -> _Array:
        """Fills every byte of an array, as `bytes` would.

        Args:
            out: An array of any dtype. One of bools gets fair ones, since most bytes are not a bool.
            stream: The CUDA stream to work on.

        Returns:
            `out`.

        Raises:
            InvalidArgument: `out` is read-only or not contiguous, or the stream is being captured.
        """
        ordering = Ordering(stream)
        view = _view(out, ordering, "out")
        if name_of_dtype(out, view) == "bool":
            self._draw(_core.random.INTEGERS, [(view, DTYPES["bool"])], ordering, integers=(0, 1))
        else:
            self._draw(_core.random.BYTES, [(view, DTYPES["uint8"])], ordering)
        return out

    def integers(
        self, out: _Array, low: int = 0, high: int | None = None, *, stream: Stream | None = None
    ) -> _Array:
        """Fills an array with integers, each of which is exactly as likely as any other.

        Args:
            out: An array of integers or bools.
            low: The least.
            high: One more than the greatest. By default, the greatest is the dtype's.
            stream: The CUDA stream to work on.

        Returns:
            `out`.

        Raises:
            InvalidArgument: The range is empty or does not fit the dtype, or that is not an integer's.
                Or `low` is positive and there is no `high`, which in NumPy would make it the upper bound.
        """
        ordering = Ordering(stream)
        target = _, dtype = _target(out, ordering)
        if (fit := dtype.integers) is None:
            raise InvalidArgument(f"out is {dtype.name}. Give an array of integers, or call uniform.")
        low = whole_number(low, f"low, for {dtype.name},", fit.start, fit.stop - 1)
        if high is None and low > 0:
            raise InvalidArgument(f"low is {low}, and there is no high. Give both, or high={low} alone.")
        high = fit.stop if high is None else whole_number(high, f"high, for {dtype.name},", low + 1, fit.stop)
        self._draw(_core.random.INTEGERS, [target], ordering, integers=(low % 2**64, (high - 1) % 2**64))
        return out

    def uniform(
        self, out: _Array, low: float = 0.0, high: float = 1.0, *, stream: Stream | None = None
    ) -> _Array:
        """Fills an array with uniform floats. Even after rounding, low <= x < high.

        Args:
            out: An array of float16, bfloat16, float32 or float64.
            low: The lower bound.
            high: The upper bound, which is left out.
            stream: The CUDA stream to work on.

        Returns:
            `out`.

        Raises:
            InvalidArgument: The range is empty or does not fit the dtype, or that is not a float's.
        """
        ordering, reals = Ordering(stream), (_real(low, "low"), _real(high, "high"))
        self._draw(_core.random.UNIFORM, [_target(out, ordering)], ordering, reals=reals)
        return out

    def normal(
        self, out: _Array, mean: float = 0.0, std: float = 1.0, *, stream: Stream | None = None
    ) -> _Array:
        """Fills an array with normal floats. For differential privacy, use `add_noise`.

        Args:
            out: An array of float16, bfloat16, float32 or float64.
            mean: Their mean.
            std: Their standard deviation.
            stream: The CUDA stream to work on.

        Returns:
            `out`.

        Raises:
            InvalidArgument: `std` is negative, the numbers could overflow, or the dtype is not a float's.
        """
        ordering, reals = Ordering(stream), (_real(mean, "mean"), _real(std, "std"))
        self._draw(_core.random.NORMAL, [_target(out, ordering)], ordering, reals=reals)
        return out

    def permutation(self, out: _Array, *, stream: Stream | None = None) -> _Array:
        """Fills an array of n integers with 0 to n - 1. Each order is exactly as likely as any other.

        Args:
            out: An array of integers. The shuffle runs on one CPU core, wherever this lies.
            stream: The CUDA stream to work on.

        Returns:
            `out`.

        Raises:
            InvalidArgument: The dtype cannot hold n - 1.
        """
        ordering = Ordering(stream)
        self._draw(_core.random.PERMUTATION, [_target(out, ordering)], ordering)
        return out

    def add_noise(self, arrays: Iterable[Data], std: float, *, stream: Stream | None = None) -> None:
        """Adds normal noise to arrays in place, in one launch if they lie on one GPU.

        Each number gets half the sum of four independent draws, which defends against attacks on the gaps
        between floats.

        Args:
            arrays: A list of arrays of floats, such as a model's gradients. Their dtypes may differ, and
                their axes may lie in any order in memory, as with `channels_last`.
            std: The noise's standard deviation.
            stream: The CUDA stream to work on.

        Raises:
            InvalidArgument: `std` is negative or does not suit a dtype, or two arrays overlap.
            TypeError: `arrays` is one array, and not a list.
        """
        if hasattr(arrays, "dtype") or not isinstance(arrays, Iterable):
            raise TypeError("arrays must be a list of arrays. For one, write [array].")
        ordering, reals = Ordering(stream), (0.0, _real(std, "std"))
        dense = [_in_memory_order(array) for array in arrays]
        targets = [_target(array, ordering, f"arrays[{i}]") for i, array in enumerate(dense)]
        self._draw(_core.random.ADD_NOISE, targets, ordering, reals=reals)

    def _draw(
        self,
        distribution: int,
        targets: Sequence[tuple[View, Dtype]],
        ordering: Ordering,
        integers: tuple[int, int] = (0, 0),
        reals: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        views = [view for view, _ in targets if view.size]
        arrays = [(v.address, v.size // dtype.width, dtype.code, v.gpu is not None) for v, dtype in targets]
        ordering.join((), views)
        flags = _core.WAIT if ordering.must_wait else 0
        try:
            self._core.generate(distribution, flags, arrays, *integers, *reals, ordering.stream, explainer())
        finally:
            ordering.hand_over((), views)


def _target(array: object, ordering: Ordering, name: str = "out") -> tuple[View, Dtype]:
    view = _view(array, ordering, name)
    return view, dtype_of(array, view, name)


def _view(array: object, ordering: Ordering, name: str) -> View:
    if isinstance(array, int | tuple | list | str):
        raise TypeError(f"{name} must be an array to write, as from numpy.empty, not {type(array).__name__}.")
    return view_to_write(array, ordering.given, name)


def _in_memory_order(array: Any) -> Any:
    """A view whose axes are in the order of their strides."""
    is_tensor = str(getattr(array, "layout", "")) == "torch.strided"
    strides = array.stride() if is_tensor else getattr(array, "strides", None) or ()
    axes = sorted(range(len(strides)), key=lambda axis: -strides[axis])
    turn = getattr(array, "permute" if is_tensor else "transpose", None)
    return turn(axes) if turn and axes != sorted(axes) else array


def _real(value: Any, name: str) -> float:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be one float, not {type(value).__name__}.")
    try:
        return float(value)
    except OverflowError:
        raise InvalidArgument(f"{name} is too large for a float. Give a smaller one.") from None
