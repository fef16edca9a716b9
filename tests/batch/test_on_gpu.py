"""Order, memory and failures on a GPU, and the choice of one."""

from array import array
from functools import partial

import numpy as np
import pytest

import warpcipher
from support import emulator, gpu, oracle, reference
from support.rows import GpuIntegers, Sample, Status, cells, integers, ragged, ragged_on_stream, statuses
from warpcipher import hazmat

KEY, NONCE = oracle.KEY, bytes(12)
TEXTS = [b"first", b"", bytes(700)]
EXPECTED = [oracle.gcm(KEY, NONCE, text) for text in TEXTS]
SEGMENT = 65536


@pytest.mark.gpu
def test_results_stay_on_the_gpu_and_go_back_in(choices):
    batch = hazmat.Batch("aes-128-gcm", ragged(gpu.Array, [KEY]))
    result = batch.encrypt(ragged(gpu.Array, TEXTS), [NONCE] * 3)
    assert all(isinstance(part, warpcipher.DeviceBuffer) for part in (result.status, result.data.data))
    interface = result.data.offsets.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"]) == ((4,), "<i4")
    assert cells(batch.decrypt(result.data, ragged(gpu.Array, [NONCE] * 3)).data) == TEXTS
    assert [choice["device"] for choice in choices] == ["cuda:0"] * 2
    assert batch.decrypt(EXPECTED, ragged(gpu.Array, [NONCE] * 3)).data == TEXTS


@pytest.mark.gpu
def test_misaligned_offsets_are_refused():
    offsets = GpuIntegers(array("i", [0, 0, 0]))
    offsets.address += 1
    offsets.layout["shape"] = (2,)
    with pytest.raises(warpcipher.InvalidArgument, match="aligned to 4 bytes"):
        hazmat.Batch("aes-128-cmac", [KEY]).tag(hazmat.Ragged(offsets, gpu.Array(b"a")))


@pytest.mark.emulated
@pytest.mark.parametrize("keys", [[KEY], [KEY] * 3])
def test_a_small_batch_takes_two_launches_and_waits_only_to_check_offsets(keys):
    batch, stream = hazmat.Batch("aes-128-gcm", keys), emulator.new_stream()
    nonces = gpu.Array(NONCE * 3, shape=(3, 12), stream=stream)
    rows = [b"first", b"other", b"third"]
    for messages, waits in (
        (ragged_on_stream(rows, stream), 1),
        (gpu.Array(b"".join(rows), shape=(3, 5), stream=stream), 0),
    ):
        call = partial(batch.encrypt, messages, nonces)
        assert (emulator.count("launches", call)[0], emulator.count("waits", call)[0]) == (2, waits)
        assert cells(call().data) == [oracle.gcm(KEY, NONCE, row) for row in rows]


@pytest.mark.emulated
@pytest.mark.parametrize(("setting", "launches"), [("mixed", 2), ("bulk", 3)])
def test_only_bulk_turns_off_the_small_batchs_launch(monkeypatch, setting, launches):
    monkeypatch.setenv("WARPCIPHER_GPU", setting)
    call = partial(hazmat.Batch("aes-128-gcm", [KEY] * 3).encrypt, ragged(gpu.Array, TEXTS), [NONCE] * 3)
    count, result = emulator.count("launches", call)
    assert (count, cells(result.data)) == (launches, EXPECTED)


@pytest.mark.emulated
def test_a_heavy_batch_takes_several_launches(rng):
    texts = [rng.randbytes(size) for size in [2**20, 5, 2**20, 70] * 5]
    batch = hazmat.Batch("lea-128-ctr", [KEY])
    batch.encrypt(ragged(gpu.Array, [b"for the self-test"]), [bytes(16)])
    before = emulator.get("launches")
    result = batch.encrypt(ragged(gpu.Array, texts), [bytes(16)] * 20)
    assert emulator.get("launches") - before == 1 + 2 * 2
    cipher = hazmat.Cipher("lea-128-ctr", KEY, device="cpu")
    assert cells(result.data) == [cipher.encrypt(text, iv=bytes(16)) for text in texts]


@pytest.mark.gpu
@pytest.mark.parametrize("place", [gpu.Array, bytearray])
@pytest.mark.parametrize("algorithm", ["lea-128-cbc", "lea-128-ccm", "lea-128-cmac", "cham-64-128-cmac"])
def test_long_chained_rows_are_right_at_each_edge_of_a_segment(rng, algorithm, place):
    sizes = [SEGMENT + more for more in (-16, -15, -1, 0, 1, 16, SEGMENT - 5, SEGMENT, SEGMENT + 17)]
    sample = Sample(rng, algorithm, [*sizes, 3, 5000, 2**20])
    sample.aad[5] = rng.randbytes(SEGMENT)
    sample.ivs = [iv[:12] if sample.mode == "ccm" else iv for iv in sample.ivs]
    sample.check(sample.one_by_one(), "cuda", place, lead=1)


@pytest.mark.gpu
def test_a_forged_row_of_several_segments_is_zeroed(rng):
    text, batch = rng.randbytes(2 * SEGMENT + 9), hazmat.Batch("lea-128-ccm", [KEY])
    good = hazmat.Aead("lea-128-ccm", KEY, device="cpu").encrypt(text, nonce=NONCE)
    result = batch.decrypt(ragged(gpu.Array, [oracle.flip(good, 0), good]), [NONCE] * 2)
    assert statuses(result) == [Status.BAD_TAG, Status.OK]
    assert cells(result.data) == [bytes(len(text)), text]


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("place", "sizes", "launches"),
    [(gpu.Array, [3 * SEGMENT], 1 + 1 + 3), (bytearray, [3 * SEGMENT], 1 + 3), (bytearray, [4000] * 50, 2)],
)
def test_a_chained_row_takes_a_launch_for_each_segment(place, sizes, launches):
    batch = hazmat.Batch("lea-128-cmac", [KEY], device="cuda")
    batch.tag(ragged(place, [b"for the self-test"]))
    before = emulator.get("launches")
    batch.tag(ragged(place, list(map(bytes, sizes))))
    assert emulator.get("launches") - before == launches


@pytest.mark.emulated
def test_work_follows_the_stream_of_each_column():
    first, second = emulator.new_stream(), emulator.new_stream()
    messages, ivs = (
        ragged_on_stream([bytes(len(text)) for text in TEXTS], first),
        ragged_on_stream([b"x" * 12] * 3, second),
    )
    sources = gpu.Array(b"".join(TEXTS)), gpu.Array(NONCE * 3)
    batch = hazmat.Batch("aes-128-gcm", [KEY])
    with emulator.controls(paused=1):
        for target, source, stream in zip((messages, ivs), sources, (first, second), strict=True):
            emulator.queue_copy(target.data.address, source.address, len(source), stream)
        result = batch.encrypt(messages, ivs)
        assert result.status.__cuda_array_interface__["stream"] == first
        assert cells(result.data) == EXPECTED


@pytest.mark.emulated
@pytest.mark.parametrize("change", ["replace", "drop"])
def test_queued_work_keeps_its_keys(change):
    batch = hazmat.Batch("aes-128-gcm", [KEY])
    with emulator.controls(paused=1):
        queued = batch.encrypt(ragged_on_stream(TEXTS, emulator.new_stream()), [NONCE] * 3)
        if change == "replace":
            batch.replace_keys([0], [bytes(16)])
            later = batch.encrypt(ragged_on_stream([b""], emulator.new_stream()), [NONCE])
            assert cells(later.data) == [oracle.gcm(bytes(16), NONCE, b"")]
        del batch
        assert cells(queued.data) == EXPECTED


@pytest.mark.emulated
def test_rows_on_one_gpu_can_run_on_another(choices):
    result = hazmat.Batch("aes-128-gcm", [KEY], device="cuda:1").encrypt(
        ragged(gpu.Array, TEXTS), [NONCE] * 3
    )
    assert (cells(result.data), choices[0]["device"]) == (EXPECTED, "cuda:1")


def test_auto_keeps_a_small_batch_on_the_cpu(choices):
    hazmat.Batch("aes-128-gcm", [KEY]).encrypt(TEXTS, [NONCE] * 3)
    assert choices[0]["device"] == "cpu"
    assert "ms on the CPU" in choices[0]["reason"]


@pytest.mark.gpu
def test_auto_takes_a_slow_cipher_to_a_started_gpu(choices):
    messages, ivs = [bytes(64)] * 2000, [bytes(8)] * 2000
    hazmat.Batch("gift-64-ctr", [KEY], device="cuda").encrypt(messages[:1], ivs[:1])
    result = hazmat.Batch("gift-64-ctr", [KEY], threads=1).encrypt(messages, ivs)
    assert choices[-1]["device"] == "cuda:0"
    assert set(result.data) == {reference.encrypt("gift-64-ctr", KEY, bytes(64), iv=bytes(8))}


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    "algorithm",
    ["aes-128-gcm", "aes-256-ccm", "aes-192-cbc", "lea-128-gcm", "gift-128-ccm", "present-80-ctr"],
)
def test_a_million_ragged_rows_agree_with_the_cpu(algorithm):
    random, rows = np.random.default_rng(1), 2**20
    sizes = np.where(
        random.random(rows) < 0.001, random.integers(0, 70000, rows), random.integers(0, 300, rows)
    )
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    data, keys = (
        random.bytes(offsets[-1]),
        random.integers(0, 256, (rows, reference.key_size(algorithm)), np.uint8),
    )
    ivs = random.integers(0, 256, (rows, {"cbc": 16, "ctr": 8}.get(algorithm[-3:], 12)), np.uint8)
    options = {"padding": "pkcs7"} if algorithm.endswith("cbc") else {}
    on_host = hazmat.Ragged(offsets, data)
    expected = hazmat.Batch(algorithm, keys, device="cpu").encrypt(on_host, ivs, **options).data
    batch = hazmat.Batch(algorithm, keys, device="cuda")
    for messages in (on_host, hazmat.Ragged(integers(gpu.Array, offsets.tolist()), gpu.Array(data))):
        encrypted = batch.encrypt(messages, ivs, **options).data
        assert (bytes(encrypted.data) == expected.data) is True
        back = batch.decrypt(encrypted, ivs, **options)
        assert (bytes(back.data.data) == data, set(statuses(back))) == (True, {Status.OK})


@pytest.mark.real_gpu
def test_pytorch_tensors_in_and_out():
    torch = gpu.framework("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        offsets = torch.tensor([0, 5, 5, 705], dtype=torch.int32, device="cuda")
        data = torch.tensor(list(b"".join(TEXTS)), dtype=torch.uint8, device="cuda")
        ivs = torch.zeros((3, 12), dtype=torch.uint8, device="cuda")
        result = hazmat.Batch("aes-128-gcm", [KEY]).encrypt(hazmat.Ragged(offsets, data), ivs)
        assert torch.from_dlpack(result.data.offsets).tolist() == [0, 21, 37, 753]
        assert bytes(torch.from_dlpack(result.data.data).tolist()) == b"".join(EXPECTED)
        assert not torch.from_dlpack(result.status).any()


@pytest.mark.real_gpu
def test_a_pinned_tensor_that_is_still_being_copied():
    torch = gpu.framework("torch")
    batch, ivs = hazmat.Batch("aes-128-gcm", [KEY], device="cuda"), [NONCE] * len(TEXTS)
    text = torch.tensor(list(b"".join(TEXTS)), dtype=torch.uint8, device="cuda")
    pinned = torch.zeros(len(text), dtype=torch.uint8).pin_memory()
    messages = hazmat.Ragged([0, 5, 5, 705], pinned)
    batch.encrypt(messages, ivs)  # which loads the kernels and fills the pools, and so may wait
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)
        pinned.copy_(text, non_blocking=True)
        assert batch.encrypt(messages, ivs).data.data == b"".join(EXPECTED)
