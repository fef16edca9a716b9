"""Tied weights: a PyTorch module's tensors that share memory, wholly or in part."""

from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any

from .._extras import require

torch = require("torch", "torch")

_COMPARED_BYTES = 1 << 22  # of each tied tensor at a time


def is_plain(value: Any) -> bool:
    """Whether it is a tensor whose values are just the bytes at its address."""
    return bool(
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout is torch.strided
        and not (value.is_meta or value.is_quantized or value.is_nested)
    )


def identity(value: Any) -> object:
    """Equal for one object, and for several that view the same memory in the same way."""
    if is_plain(value) and value.numel():
        return value.device, value.data_ptr(), value.dtype, value.shape, value.stride()
    return id(value)


def tied_groups(state: Mapping[str, Any]) -> list[list[str]]:
    """Each group of two or more names whose values overlap in memory."""
    groups: list[list[str]] = []
    last_device, last_end = "", 0
    for (device, start, end), name in sorted((_span(value), name) for name, value in state.items()):
        if device != last_device or start >= last_end:
            groups.append([])
            last_device, last_end = device, end
        groups[-1].append(name)
        last_end = max(last_end, end)
    return [group for group in groups if len(group) > 1]


def without_repeats(state: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out each tensor that loading another one fills too. Of equal ones, the first by name stays."""
    repeats: set[str] = set()
    for group in map(sorted, tied_groups(state)):
        for whole, part in permutations(group, 2):
            if whole not in repeats and covers(state[whole], state[part]):
                repeats.add(part)
    return {name: value for name, value in state.items() if name not in repeats}


def covers(whole: Any, part: Any) -> bool:
    """Whether loading `whole` also loads all of `part`, which is in its group."""
    if identity(whole) == identity(part):
        return True
    (_, start, end), (_, part_start, part_end) = _span(whole), _span(part)
    return start <= part_start and part_end <= end and end - start == whole.nbytes


def agree(pairs: list[tuple[Any, Any]]) -> bool:
    """Whether tied tensors can all hold the values paired with them. Values are tensors, or `Slice`s."""
    tensor = pairs[0][0]
    if any(identity(other) != identity(tensor) for other, _ in pairs):
        return _agree_in_part(pairs)
    step = max(1, _COMPARED_BYTES * len(tensor) // max(1, tensor.nbytes)) if tensor.ndim else 0
    ranges: Iterable[Any] = (slice(row, row + step) for row in range(0, len(tensor), step)) if step else [...]
    for rows in ranges:
        first, *others = (values[rows].to(tensor.device, tensor.dtype) for _, values in pairs)
        if not all(_same_bytes(first, other) for other in others):
            return False
    return True


def _agree_in_part(pairs: list[tuple[Any, Any]]) -> bool:
    """Writes all the values into spare memory of the same layout, and sees whether each survives."""
    _, starts, ends = zip(*(_span(tensor) for tensor, _ in pairs), strict=True)
    origin = min(starts) - min(starts) % 16  # which keeps every type aligned
    spare = torch.UntypedStorage(max(ends) - origin, device=pairs[0][0].device)
    views = [
        (t.new_empty(0).set_(spare, (t.data_ptr() - origin) // t.element_size(), t.shape, t.stride()), values)
        for t, values in pairs
    ]
    for view, values in views:
        view.copy_(values[...].reshape(view.shape))
    return all(_same_bytes(view, values[...].to(view)) for view, values in views)


def _same_bytes(first: Any, second: Any) -> bool:
    """Unlike a comparison of values, this finds NaN equal to itself."""
    first, second = (torch.empty(t.shape, dtype=t.dtype, device=t.device).copy_(t) for t in (first, second))
    return bool(torch.equal(first.view(-1).view(torch.uint8), second.view(-1).view(torch.uint8)))


def _span(value: Any) -> tuple[str, int, int]:
    """Its device, and the addresses at which it starts and ends. Other values overlap only themselves."""
    if not (is_plain(value) and value.numel()):
        return "", id(value), id(value) + isinstance(value, torch.Tensor)
    last = sum((length - 1) * stride for length, stride in zip(value.shape, value.stride(), strict=True))
    return str(value.device), value.data_ptr(), value.data_ptr() + (last + 1) * value.element_size()
