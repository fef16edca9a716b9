"""Each row's floor, which a release should reach, and its goal, where the project is headed.

They are for an H100 or H200 beside 16 Xeon cores with VAES.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from warpcipher._bench.rows import Row

from .kernels.profile import key_of


@dataclass(frozen=True)
class Target:
    """In the row's unit, unless it is a ratio to the row's baseline."""

    floor: float
    goal: float | None = None
    is_ratio: bool = False
    is_most: bool = False  # the row is a time, so both are ceilings

    def holds(self, row: Row) -> bool:
        return row.score <= self.floor if self.is_most else row.score >= self.floor

    def progress(self, row: Row) -> float | None:
        """0 at the floor, and 1 at the goal."""
        return None if self.goal is None else (row.score - self.floor) / (self.goal - self.floor)


_ratio = partial(Target, is_ratio=True)
_at_most = partial(Target, is_ratio=True, is_most=True)

# In GB/s in GPU memory. A larger key's floor is in proportion to its rounds.
_CTR = {
    "lea-128": Target(1030, 1400),
    "lea-192": Target(round(1030 * 24 / 28)),
    "lea-256": Target(round(1030 * 24 / 32)),
    "cham-64-128": Target(350, 950),
    "cham-128-128": Target(500, 750),
    "cham-128-256": Target(round(500 * 112 / 120)),
    "present-80": Target(430, 850),
    "present-128": Target(430, 850),
    "gift-64": Target(670, 1100),
    "gift-128": Target(400, 700),
    "des": Target(400, 1100),
    "des-ede3": Target(150, 420),
}
_OTHER_MODES_SHARE = 0.7

# In 10^9 keys a second, with the lowest bits unknown.
_SEARCH = {
    "des": Target(65, 160),
    "aes-128": Target(30, 70),
    "lea-128": Target(40, 80),
    "cham-128-128": Target(22, 60),
    "present-80": Target(40, 115),
    "present-128": Target(40, 115),
    "gift-64": Target(65, 175),
    "gift-128": Target(20, 65),
}
_OTHER_MASKS_SHARE = 0.5

# By section, and then by a pattern for the row's whole name. The first that matches counts.
TARGETS: dict[str, dict[str, Target]] = {
    "gpu": {
        "aes-128-ctr, GPU memory": Target(830, 1200),
        "aes-256-ctr, GPU memory": Target(580, 850),
        "aes-128-ecb *": Target(660, 1000),
        "aes-256-gcm *": Target(450, 700),
        "*seal, GPU memory": Target(450, 700),
        "aes-128-ctr, sustained, *": Target(1030, 1200),
        "aes-256-ctr, sustained, *": Target(750, 850),
        "seal, sustained, *": Target(661, 780),
        "aes-128-ctr, no-tables, *": Target(600, 750),
        "seal, no-tables, *": Target(330, 450),
        "seal, small-tables, *": Target(540, 650),
    },
    "ciphers": {
        "aes-192-ctr, GPU memory": Target(round(830 * 10 / 12)),
        "aes-192-ecb *": Target(round(660 * 10 / 12)),
        "aes-256-ecb *": Target(round(660 * 10 / 14)),
        "aes-128-cbc *": Target(660, 1000),
        "aes-192-cbc *": Target(round(660 * 10 / 12)),
        "aes-256-cbc *": Target(round(660 * 10 / 14)),
        **{f"{cipher}-ctr, GPU memory": target for cipher, target in _CTR.items()},
        "lea-128-ctr, GPU memory": Target(1087, 1400),  # raised alone, without those that follow from it
        **{f"{cipher}-??? *": Target(round(_OTHER_MODES_SHARE * ctr.floor)) for cipher, ctr in _CTR.items()},
    },
    "cpu": {"*": _ratio(0.9, 1.1)},
    "cpu-ciphers": {"des-ede3-*": _ratio(6, 20), "*": _ratio(2, 5)},
    "pages": {
        "aes-256-xts *, 8 KiB pages, *": _ratio(0.9, 1.1),
        "aes-128-cbc *, 8 KiB pages, *": _ratio(2, 4),
        "aes-256-xts *, 131,072 pages, GPU memory": Target(590, 700),
        "aes-128-cbc *, 131,072 pages, GPU memory": Target(450, 750),
        "aes-256-gcm *, pages of 4 KiB, GPU memory": Target(500, 650),
        "aes-256-gcm *, pages of 512 bytes, GPU memory": Target(350, 550),
    },
    "batch": {
        "aes-128-gcm batch, one CPU core": _ratio(4, 10),
        "aes-128-gcm batch, Arrow columns, best device": Target(50, 200),
        "aes-128-gcm batch, GPU memory": Target(1000, 4000),
        "aes-128-gcm batch, 1 row in 1,000 of 64 KiB, *": _ratio(1),
    },
    "shapes": {
        "* a batch under one key, rows of 200 bytes": Target(280, 500),
        "* a batch under one key, *": Target(430, 620),
        "*seal_many, * of 32 KiB, *pinned*": _ratio(0.7, 0.95),
        "*seal_many, * of 2 MiB, *pinned*": _ratio(0.85, 0.98),
        "*seal_many, *, GPU memory": Target(400, 620),
        "* items of 1 KiB, *": _at_most(11),
        "seal, 64 KiB*": _at_most(2.5, 1.5),
        "unseal, 64 KiB, with a status*": _at_most(2.5, 1.5),
        "unseal, 64 KiB*": _at_most(6, 3),
        "seal at an odd address*": Target(540, 650),
        "aes-256-gcm, * of AAD*": Target(300, 1000),
    },
    "search": {
        **{f"{cipher} search, lowest 48 bits": target for cipher, target in _SEARCH.items()},
        **{
            f"{cipher} search, * bits": Target(_OTHER_MASKS_SHARE * low.floor)
            for cipher, low in _SEARCH.items()
        },
    },
    "random": {
        "fill, *": _ratio(0.95, 1),
        "normal, float32, GPU memory": Target(90, 160),
        "normal, *, one CPU core": _ratio(1, 3),
        "add_noise, *": _ratio(0.8, 2),
        "a user's *": _ratio(0.8, 0.95),
        "the example's point function": Target(15, 31),
    },
    "link": {"*, pinned host memory": _ratio(0.85, 1.2), "*, pageable host memory": _ratio(3, 5)},
    "auto": {"*": _ratio(0.8, 0.95)},
    "calls": {"*": _ratio(1, 2)},
    "start": {"*": _at_most(5, 3)},
    "file": {"seal a cached file of * MiB": _ratio(0.7, 1)},
    "models": {"load_file, to GPU tensors": _ratio(1, 2), "save_file, from GPU tensors, *": _ratio(1)},
    "loading": {
        "load_file*, repeated": _ratio(0.85, 0.97),
        "load_file, first *": _ratio(1, 1.4),
        "get_tensor *": _ratio(0.85, 0.95),
        "load_file, not cached": _ratio(0.9, 1),
        "save_file*": _at_most(1.3, 1.05),
    },
    "objects": {"load_file from S3, *": _ratio(0.8, 1)},
    "transformers": {"from_pretrained, to the GPU": _ratio(1.5, 4)},
    "postgres": {"*": _ratio(0.5)},
    "lorawan": {"LoRaWAN frames decrypted, * threads, * frames": Target(15, 60)},
    "columns": {"columns.encrypt, *, one core": _ratio(8, 20)},
    "tables": {
        "*, time": _at_most(11),  # for ten times the rows, and ten times the keys
        "*, against polars": _at_most(2, 1.2),
        "batch decrypt, csv, * rows": Target(5, 15),
    },
}


def pattern_of(section: str, row: Row) -> str | None:
    """Its key in TARGETS[section]. A ratio does not apply to a row whose peer was missing."""
    for pattern, target in TARGETS.get(section, {}).items():
        if fnmatchcase(key_of(row.name), pattern):
            return pattern if target.is_ratio == (row.baseline is not None) else None
    return None
