"""Batches for tests: random rows, and their way to and from a back end's memory."""

from array import array
from itertools import accumulate, pairwise

from warpcipher import hazmat

from . import gpu, reference

Status = hazmat.Batch.Status
MODES = ["ctr", "cbc", "gcm", "ccm", "cmac", "siv"]


class GpuIntegers(gpu.Array):
    def __init__(self, numbers, **options):
        super().__init__(numbers.tobytes(), **options)
        self.layout = {"shape": (len(numbers),), "typestr": f"<i{numbers.itemsize}"}

    @property
    def __cuda_array_interface__(self):
        return super().__cuda_array_interface__ | self.layout


def integers(place, numbers, code="i"):
    return GpuIntegers(array(code, numbers)) if place is gpu.Array else array(code, numbers)


def ragged(place, cells, code="i", lead=0):
    offsets = accumulate(map(len, cells), initial=lead)
    return hazmat.Ragged(integers(place, offsets, code), place(bytes(lead) + b"".join(cells)))


def table(place, cells):
    """Cells of one size, as a 2-D array."""
    data, shape = b"".join(cells), (len(cells), len(cells[0]))
    return place(data, shape=shape) if place is gpu.Array else memoryview(place(data)).cast("B", shape)


def ragged_on_stream(cells, stream):
    offsets = array("i", accumulate(map(len, cells), initial=0))
    return hazmat.Ragged(GpuIntegers(offsets, stream=stream), gpu.Array(b"".join(cells), stream=stream))


def cells(rows):
    raw, data = bytes(rows.offsets), bytes(rows.data)
    offsets = array("i" if len(raw) == 4 * (len(rows) + 1) else "q", raw)
    assert (offsets[0], offsets[-1]) == (0, len(data))
    return [data[start:end] for start, end in pairwise(offsets)]


def statuses(result):
    return list(bytes(result.status))


class Sample:
    """Rows of the given sizes, each with its own key, IV and AAD."""

    def __init__(self, rng, algorithm, sizes):
        self.algorithm = algorithm
        cipher, self.mode = algorithm.rsplit("-", 1)
        self.block = reference.BLOCK_SIZES[cipher.removeprefix("x")]
        nonce_sizes = {"gcm": [12, 12, 12, 1, 16, 37], "ccm": range(7, 14), "siv": [0, 0, 12, 16, 37]}
        iv_sizes = [24] if algorithm == reference.XAES else nonce_sizes.get(self.mode, [self.block])
        self.keys = [rng.randbytes(reference.key_size(algorithm)) for _ in sizes]
        self.messages = [rng.randbytes(size) for size in sizes]
        self.ivs = [rng.randbytes(rng.choice(iv_sizes)) for _ in sizes]
        self.aad = [rng.randbytes(rng.choice([0, 0, 5, 14, 15, 16, 70])) for _ in sizes]

    def one_by_one(self):
        """What the single-message calls give on the CPU."""
        results = []
        for key, message, iv, aad in zip(self.keys, self.messages, self.ivs, self.aad, strict=True):
            if self.mode == "cmac":
                results.append(hazmat.Mac(self.algorithm, key, device="cpu").tag(message))
            elif self.mode in ("gcm", "ccm", "siv"):
                results.append(
                    hazmat.Aead(self.algorithm, key, device="cpu").encrypt(message, nonce=iv, aad=aad)
                )
            else:
                cipher = hazmat.Cipher(self.algorithm, key, device="cpu")
                results.append(
                    cipher.encrypt(message, iv=iv, padding="pkcs7" if self.mode == "cbc" else None)
                )
        return results

    def check(self, expected, device, place, *, lead=0, **options):
        """Both directions must give every row."""
        batch = hazmat.Batch(self.algorithm, self.keys, device=device, **options)
        messages, given = ragged(place, self.messages, lead=lead), ragged(place, expected, "q", lead)
        if self.mode == "cmac":
            forward, back = batch.tag(messages), batch.verify(messages, given)
        else:
            ivs = ragged(place, self.ivs, "q", lead)
            extra = {"cbc": {"padding": "pkcs7"}, "ctr": {}}.get(self.mode, {"aad": ragged(place, self.aad)})
            forward, back = batch.encrypt(messages, ivs, **extra), batch.decrypt(given, ivs, **extra)
            assert cells(back.data) == self.messages, self.algorithm
        assert cells(forward.data) == expected, self.algorithm
        assert statuses(forward) == statuses(back) == [Status.OK] * len(expected), self.algorithm
