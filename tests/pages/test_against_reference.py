"""Pages agree with their references on every code path and route."""

import numpy as np
import pytest

from support import reference
from support.pages import ESSIV_CIPHERS, Reference
from warpcipher import hazmat

MODES = ["xts", "cbc", "ctr", "gcm"]


def check(backend, rng, algorithm, count, page_size, clear=0, *, misalign=(0, 0), ivs=None, **numbering):
    """Both ways, and in place too."""
    key, plain = rng.randbytes(reference.key_size(algorithm)), rng.randbytes(count * page_size)
    truth = Reference(algorithm, key, page_size, clear)
    first, step = numbering.get("first", 0), numbering.get("step", 1)
    numbers = numbering.get("numbers", range(first, first + count * step, step))
    if ivs is None and (
        truth.mode in ("ctr", "gcm") or (truth.mode == "cbc" and truth.name not in ESSIV_CIPHERS)
    ):
        ivs = rng.randbytes(count * truth.iv_size)
    encrypted, right_tags = truth.encrypt(plain, numbers, ivs)

    options = dict(numbering) if ivs is None or truth.mode == "gcm" else {}
    if "numbers" in options:
        options["numbers"] = backend.place_input(b"\0" + np.array(numbers, np.uint64).tobytes())[1:]
    if ivs is not None:
        options["ivs"] = backend.place_input(b"\0" + ivs)[1:]
    if right_tags:
        options["tags"] = backend.place_output(bytes(1 + len(right_tags)))[1:]
    pages = hazmat.Pages(algorithm, key, page_size=page_size, clear_prefix=clear, device=backend.device)
    case = (algorithm, count, page_size, clear)
    assert backend.run(pages.encrypt, plain, len(plain), misalign=misalign, **options) == encrypted, case
    assert bytes(options.get("tags", b"")) == right_tags, case
    assert backend.run(pages.decrypt, encrypted, len(plain), misalign=misalign, **options) == plain, case
    both = backend.place_input(plain)
    assert bytes(pages.encrypt(both, out=both, **options)) == encrypted, case
    assert bytes(pages.decrypt(both, out=both, **options)) == plain, case


@pytest.mark.parametrize("mode", MODES)
def test_every_cipher(backend, rng, mode):
    for name in backend.ciphers(mode):
        check(backend, rng, f"{name}-{mode}", 3, 1040, 16, first=2**32 - 1)


@pytest.mark.parametrize("mode", MODES)
def test_page_numbers_pass_2_to_the_32(backend, rng, mode):
    check(backend, rng, f"aes-256-{mode}", 5, 4096, first=2**32 - 16, step=8)
    check(backend, rng, f"aes-128-{mode}", 2, 512, first=2**64 - 2)
    check(backend, rng, f"aes-128-{mode}", 5, 512, numbers=[7, 2**64 - 1, 0, 2**32, 7])


@pytest.mark.parametrize("mode", MODES)
def test_any_size_prefix_and_alignment(backend, rng, mode):
    sizes = [(512, 0), (512, 496), (520, 8), (8192, 16), (8200, 24), (20000, 4000)]
    if mode != "cbc":
        sizes += [(513, 0), (512, 481), (527, 0), (8192, 38), (17000, 7)]
    if mode in ("ctr", "gcm"):
        sizes += [(512, 511)]
    for size, clear in sizes:
        misalign = rng.choice([(0, 0), (1, 0), (4, 8), (0, 3)])
        check(backend, rng, f"aes-128-{mode}", rng.randint(1, 4), size, clear, misalign=misalign)


@pytest.mark.parametrize(
    "algorithm", ["gift-128-xts", "gift-128-gcm", "gift-64-ctr", "gift-64-cbc", "lea-128-cbc"]
)
def test_wide_loops_span_pages(backend, rng, algorithm):
    if backend.runs_own_code(algorithm):
        check(backend, rng, algorithm, 41, 520, 8 if "cbc" in algorithm else 3, misalign=(0, 5))
    check(backend, rng, algorithm, 2, 8720, 16 if "gift-64" not in algorithm else 8)


@pytest.mark.parametrize(("algorithm", "misalign"), [("aes-128-cbc", (3, 0)), ("aes-256-cbc", (0, 0))])
def test_chained_pages_side_by_side_with_pages_and_blocks_left_over(backend, rng, algorithm, misalign):
    for count, size, clear in [(16, 512, 464), (35, 520, 24), (17, 2048, 16), (32, 4096, 0)]:
        check(backend, rng, algorithm, count, size, clear, misalign=misalign)


def test_chained_pages_side_by_side_in_a_cipher_of_64_bit_blocks(backend, rng):
    check(backend, rng, "cham-64-128-cbc", 7, 528)


@pytest.mark.backends(where=lambda backend: backend.device == "cpu" and backend.cap != "portable")
def test_chained_pages_that_are_written_past_the_caches(backend):
    size, count, key = 8192, 4099, bytes(range(16))
    plain = np.random.default_rng(1).bytes(size * count)
    room = np.zeros(len(plain) + 128, np.uint8)
    for clear, past_line in [(0, 0), (0, 16), (16, 32), (0, 5), (8176, 32)]:
        out = room[-room.ctypes.data % 64 + past_line :][: len(plain)]
        pages = hazmat.Pages("aes-128-cbc", key, page_size=size, clear_prefix=clear, device="cpu")
        pages.encrypt(plain, out=out)
        truth = Reference("aes-128-cbc", key, size, clear)
        assert bytes(out[: 33 * size]) == truth.encrypt(plain[: 33 * size], range(33), None)[0]
        assert pages.decrypt(out) == plain


@pytest.mark.parametrize("mode", MODES)
def test_more_pages_than_one_group_or_launch(backend, rng, mode):
    check(backend, rng, f"aes-128-{mode}", 2100 if mode == "cbc" else 530, 512, first=9, step=3)


@pytest.mark.parametrize("mode", MODES)
def test_the_largest_page(backend, rng, mode):
    if not backend.is_route and not (backend.is_slow and backend.cap):
        check(backend, rng, f"aes-256-{mode}", 1, 1 << 20)
    check(backend, rng, f"aes-256-{mode}", 2, 33000, 8)


def test_counters_carry_and_wrap_inside_a_page(backend, rng):
    for name, size in [("aes-128", 16), ("gift-128", 16), ("gift-64", 8)]:
        starts = [2**32 - 5, 2 ** (8 * size) - 37, 2**64 - 333 if size == 16 else 2**63 - 1]
        check(backend, rng, f"{name}-ctr", 3, 1024, ivs=b"".join(start.to_bytes(size) for start in starts))


@pytest.mark.parametrize("mode", ["xts", "cbc"])
def test_the_callers_ivs_replace_the_numbers(backend, rng, mode):
    check(backend, rng, f"aes-256-{mode}", 40, 1024, 16, ivs=rng.randbytes(40 * 16))
