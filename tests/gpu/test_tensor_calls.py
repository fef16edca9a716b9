"""Sealing from one of PyTorch's tensors into another on the same GPU, which needs no Job."""

import sys
from types import SimpleNamespace

import pytest

import warpcipher as wc
from support import emulator, gpu, oracle

DATA = bytes(range(256)) * 100


@pytest.fixture
def torch():
    return gpu.framework("torch")


def on_gpu(torch, content):
    return torch.frombuffer(bytearray(content), dtype=torch.uint8).cuda()


@pytest.mark.real_gpu
def test_a_dropped_tensor_of_another_stream_outlasts_the_work(torch, key):
    side, sealed = torch.cuda.Stream(), on_gpu(torch, bytes(wc.sealed_size(len(DATA), key)))
    for _ in range(2):  # the first loads the kernels, which may wait
        data = on_gpu(torch, DATA)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            wc.seal(data, key, out=sealed)
        del data
        torch.zeros(len(DATA), dtype=torch.uint8, device="cuda")
        still_queued = not side.query()
    torch.cuda.synchronize()
    assert (still_queued, oracle.unseal(key.to_bytes(), bytes(sealed.cpu().numpy()))) == (True, DATA)


@pytest.mark.real_gpu
def test_wrapped_data_damage_and_wrong_tensors(torch, key):
    out, status = on_gpu(torch, bytes(len(DATA) + 500)), on_gpu(torch, b"\xcc")
    assert bytes(wc.unseal(on_gpu(torch, wc.seal(DATA, [key, wc.Key.generate()])), key, out=out)) == DATA
    damaged = on_gpu(torch, oracle.flip(wc.seal(DATA, key), -1))
    with pytest.raises(wc.AuthenticationError, match="at chunk 1"):
        wc.unseal(damaged, key, out=out)
    version = out.fill_(1)._version
    wc.unseal(damaged, key, out=out, status=status)
    assert (out[: len(DATA)].any().item(), status.item(), out._version) == (False, 1, version + 1)
    for wrong, why in ((out[::2], "contiguous"), (out[:100], "has room for"), (damaged, "overlap")):
        with pytest.raises(wc.InvalidArgument, match=why):
            wc.unseal(damaged, key, out=wrong, status=status)


class Tensor:
    """As much of one as the package asks for, over the emulator's memory."""

    layout, is_cuda, is_quantized = "strided", True, False

    def __init__(self, content, is_pytorchs_own=True):
        self.array, self.nbytes, self.streams, self.writes = gpu.Array(content), len(content), [], 0
        self.is_conj = self.is_neg = self.is_inference = lambda: False
        self.is_contiguous, self.get_device = lambda: True, lambda: 0
        self.data_ptr, self.record_stream = lambda: self.array.address, self.streams.append
        self.untyped_storage = lambda: SimpleNamespace(
            data_ptr=self.data_ptr, nbytes=lambda: self.nbytes, resizable=lambda: is_pytorchs_own
        )

    def increment_version(self):
        self.writes += 1


@pytest.mark.emulated
@pytest.mark.parametrize("is_pytorchs_own", [True, False])
def test_pytorch_keeps_only_its_own_memory_for_the_stream(monkeypatch, key, is_pytorchs_own):
    stream = SimpleNamespace(cuda_stream=emulator.new_stream())
    played = SimpleNamespace(
        Tensor=Tensor,
        strided="strided",
        _C=None,
        cuda=SimpleNamespace(current_stream=lambda _: stream),
        autograd=SimpleNamespace(graph=Tensor),
    )
    monkeypatch.setitem(sys.modules, "torch", played)
    data, out, status = Tensor(DATA), Tensor(bytes(len(DATA))), Tensor(b"\xcc")
    sealed = Tensor(bytes(wc.sealed_size(len(DATA), key)), is_pytorchs_own)
    assert wc.seal(data, key, out=sealed) is sealed
    assert wc.unseal(sealed, key, out=out, status=status) is out
    out.array.stream = stream.cuda_stream
    assert (bytes(out.array), bytes(status.array)) == (DATA, b"\0")
    tensors = data, sealed, out, status
    assert [tensor.writes > 0 for tensor in tensors] == [False, True, True, True]
    assert [stream in tensor.streams for tensor in tensors] == [is_pytorchs_own] * 4
    with pytest.raises(wc.InvalidArgument, match="has room for"):
        wc.seal(data, key, out=out)
    with pytest.raises(wc.InvalidArgument, match="has room for"):
        wc.unseal(sealed, key, out=Tensor(DATA[1:]), status=status)
