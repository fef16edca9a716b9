"""A GCM page fails alone, and nothing unauthenticated is left."""

import pytest

import warpcipher
from support import oracle
from support.pages import Reference
from warpcipher import hazmat

SIZE, CLEAR, COUNT = 600, 24, 7
BAD = {1, 2, 3, 4, 5}


def page(data, index):
    return bytes(data)[index * SIZE : (index + 1) * SIZE]


class Damaged:
    """Pages 1 to 5 have a changed body, prefix, tag or IV, or are a copy of page 0 with its tag and IV."""

    def __init__(self, backend, rng, name):
        key, self.plain, ivs = rng.randbytes(16), rng.randbytes(COUNT * SIZE), rng.randbytes(COUNT * 12)
        data, tags = Reference(f"{name}-gcm", key, SIZE, CLEAR).encrypt(self.plain, range(COUNT), ivs)
        data = oracle.flip(oracle.flip(data, 2 * SIZE - 1), 2 * SIZE + CLEAR - 1)
        tags, ivs = oracle.flip(tags, 3 * 16 + 15), oracle.flip(ivs, 4 * 12)
        self.data, tags, ivs = (
            array[: 5 * size] + array[:size] + array[6 * size :]
            for array, size in ((data, SIZE), (tags, 16), (ivs, 12))
        )
        self.options = {"ivs": backend.place_input(ivs), "tags": backend.place_input(tags)}
        self.pages = hazmat.Pages(
            f"{name}-gcm", key, page_size=SIZE, clear_prefix=CLEAR, device=backend.device
        )


@pytest.fixture(params=["aes-128", "gift-128"])
def damaged(request, backend, rng):
    return Damaged(backend, rng, request.param)


@pytest.mark.parametrize("in_place", [False, True])
def test_with_a_status_only_the_bad_pages_fail(backend, damaged, in_place):
    source, status = backend.place_input(damaged.data), backend.place_output(b"\xcc" * COUNT)
    out = source if in_place else backend.place_output(b"\xcc" * len(source))
    assert damaged.pages.decrypt(source, out=out, status=status, **damaged.options) is out
    assert list(bytes(status)) == [index in BAD for index in range(COUNT)]
    for index in range(COUNT):
        failed = page(damaged.data, index) if in_place else bytes(SIZE)
        assert page(out, index) == (failed if index in BAD else page(damaged.plain, index))


@pytest.mark.parametrize("in_place", [False, True])
def test_with_no_status_no_page_is_decrypted(backend, damaged, in_place):
    source = backend.place_input(damaged.data)
    out = source if in_place else backend.place_output(b"\xcc" * len(source))
    with pytest.raises(warpcipher.AuthenticationError, match=r"5 of the 7 pages .* first at index 1\."):
        damaged.pages.decrypt(source, out=out, **damaged.options)
    assert bytes(out) == (damaged.data if in_place else bytes(len(source)))


@pytest.mark.backends(where=lambda backend: backend.device == "cuda" and not backend.is_route)
@pytest.mark.parametrize(("size", "clear", "count"), [(512, 0, 1700), (4096, 0, 45), (36_000, 17_000, 3)])
def test_bad_pages_among_many_and_among_large_ones(backend, rng, size, clear, count):
    """In the emulator a warp then takes more than 32 pages, or a page and its prefix take several units."""
    key, plain, ivs = rng.randbytes(32), rng.randbytes(count * size), rng.randbytes(count * 12)
    data, tags = Reference("aes-256-gcm", key, size, clear).encrypt(plain, range(count), ivs)
    bad = sorted({0, count - 1, *rng.sample(range(2, count), count // 5)})
    data, zeroed, kept = bytearray(data), bytearray(plain), bytearray(plain)
    for index in bad:
        span = slice(index * size, (index + 1) * size)
        data[span.start + rng.randrange(size)] ^= 1
        zeroed[span], kept[span] = bytes(size), data[span]
    pages = hazmat.Pages("aes-256-gcm", key, page_size=size, clear_prefix=clear, device="cuda")
    source, status = backend.place_input(bytes(data)), bytearray(count)
    assert bytes(pages.decrypt(source, ivs=ivs, tags=tags, status=status)) == zeroed
    assert bytes(pages.decrypt(source, ivs=ivs, tags=tags, status=status, out=source)) == kept
    assert [index for index in range(count) if status[index]] == bad
