"""Gathering small jobs into groups that are worth a thread, a task or a transfer."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_groups(
    items: Iterable[Item], size_of: Callable[[Item], int], most_bytes: int, most_items: int | None = None
) -> Iterator[list[Item]]:
    """In order. An item of more than `most_bytes` has a group of its own."""
    group: list[Item] = []
    size = 0
    for item in items:
        if group and (size + size_of(item) > most_bytes or len(group) == most_items):
            yield group
            group, size = [], 0
        group.append(item)
        size += size_of(item)
    if group:
        yield group
