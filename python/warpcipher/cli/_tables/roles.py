"""--column ROLE=NAME. A name that is given must be found, so that a misspelt one is never passed over."""

from dataclasses import replace

from ..._errors import InvalidArgument
from ..._tables.rows import Layout, fold

_IN_BOTH_TABLES = ("id", "dev_addr")  # either table may use the name, and the other the role's own


def parse_columns(words: list[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for role, _, name in (word.partition("=") for word in words):
        if not name or role in chosen:
            raise InvalidArgument(
                "--column takes ROLE=NAME, once for each role, as in --column id=device.serial."
            )
        chosen[role] = name
    return chosen


def for_keys(layout: Layout, chosen: dict[str, str]) -> Layout:
    return _with(layout, chosen, set(_IN_BOTH_TABLES))


def for_table(
    layout: Layout, chosen: dict[str, str], added: str, keys: Layout, key_names: list[str]
) -> Layout:
    """`added` is a role that the table need not have yet."""
    found = {
        role
        for role in _roles(keys)
        if role in chosen and not Layout((role,), chosen=chosen).lacking(key_names)
    }
    for role in chosen.keys() - found - set(_roles(layout)):
        if role in _roles(keys):
            raise InvalidArgument(f"the key table has no column `{chosen[role]}`. Check --column.")
        known = ", ".join(dict.fromkeys(_roles(layout) + _roles(keys)))
        raise InvalidArgument(f"--column has no role {role!r} here. The roles are {known}.")
    names = [fold(chosen.get(role, role)) for role in {*layout.required, *layout.optional}]
    if len(set(names)) < len(names):
        raise InvalidArgument("--column gives two roles one column. Give each its own.")
    return _with(layout, chosen, found & set(_IN_BOTH_TABLES), added)


def _roles(layout: Layout) -> list[str]:
    roles = dict.fromkeys([*layout.required, *layout.optional, *layout.exports])
    return [role for role in roles if role not in ("status", "uplink_message")]


def _with(layout: Layout, chosen: dict[str, str], lenient: set[str], added: str = "") -> Layout:
    given = {role: chosen[role] for role in _roles(layout) if role in chosen}
    strict = {role: name for role, name in given.items() if role not in lenient}
    return replace(
        layout,
        chosen=strict,
        shown=given,
        exports={**layout.exports, **{role: (given[role],) for role in given.keys() & lenient}},
        needed=tuple(role for role in strict if role != added),
        stand_ins={role: other for role, other in layout.stand_ins.items() if role not in strict},
    )
