"""Training under real Opacus."""

import re

import numpy as np
import pytest

import warpcipher as wc
from support.draws import SEED
from support.native import ROOT
from warpcipher.random import Generator

torch = pytest.importorskip("torch")
opacus = pytest.importorskip("opacus")
pytestmark = pytest.mark.filterwarnings("ignore")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)])


def parts(width=32, device="cpu"):
    torch.manual_seed(0)
    points = torch.randn(1000, 8).to(device)
    data = torch.utils.data.TensorDataset(points, (points.sum(1) > 0).long())
    model = torch.nn.Sequential(torch.nn.Linear(8, width), torch.nn.Tanh(), torch.nn.Linear(width, 2))
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.5)
    return {"module": model, "optimizer": optimizer, "data_loader": torch.utils.data.DataLoader(data, 100)}


def engine(seed=SEED):
    from warpcipher.opacus import SecurePrivacyEngine

    return SecurePrivacyEngine(accountant="rdp", generator=seed and Generator(seed))


def test_the_example_in_the_manual_runs():
    *_, code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/random.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert 0 < names["engine"].get_epsilon(1e-5) < 5


@on_each_device
def test_a_small_model_learns_within_its_budget(device):
    secure = engine(None)
    model, optimizer, loader = secure.make_private_with_epsilon(
        **parts(device=device), target_epsilon=8, target_delta=1e-5, epochs=3, max_grad_norm=1
    )
    for _ in range(3):
        for points, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(points), labels).backward()
            optimizer.step()
    points, labels = loader.dataset.tensors
    assert (model(points).argmax(1) == labels).float().mean() > 0.85
    assert secure.get_epsilon(1e-5) == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"max_grad_norm": 2},
        {"max_grad_norm": [1] * 4, "clipping": "per_layer"},
        {"max_grad_norm": 2, "grad_sample_mode": "ghost", "criterion": torch.nn.CrossEntropyLoss()},
    ],
    ids=["flat", "per layer", "ghost"],
)
@on_each_device
def test_the_gradients_get_our_noise_at_the_stated_deviation(options, device):
    def gradients(multiplier):
        model, optimizer, *criterion, loader = engine().make_private(
            **parts(2000, device), noise_multiplier=multiplier, **options
        )
        points, labels = loader.dataset[:20]
        (*criterion, torch.nn.functional.cross_entropy)[0](model(points), labels).backward()
        optimizer.step()
        assert optimizer.noise_multiplier == multiplier
        return [parameter.grad.cpu() * optimizer.expected_batch_size for parameter in model.parameters()]

    noise = [noisy - clean for noisy, clean in zip(gradients(1.1), gradients(0), strict=True)]
    assert torch.cat([each.ravel() for each in noise]).std() == pytest.approx(2.2, rel=0.025)
    Generator(SEED).add_noise(expected := [torch.zeros(each.shape) for each in noise], 2.2)
    torch.testing.assert_close(noise, expected, atol=1e-4, rtol=0)


def test_batches_are_poisson_samples_from_our_generator():
    def batches(seed):
        *_, loader = engine(seed).make_private(**parts(), noise_multiplier=1, max_grad_norm=1)
        assert len(loader) == 10
        assert len(next(iter(loader))[0]) > 0
        return [batch for _ in range(50) for batch in loader.batch_sampler]

    drawn = batches(SEED)
    sizes, visits = np.array([len(batch) for batch in drawn]), np.bincount(np.concatenate(drawn))
    assert (sizes.mean(), sizes.var(), visits.var()) == pytest.approx((100, 90, 45), rel=0.2)
    assert sizes.mean() == pytest.approx(100, abs=1.5)
    assert batches(SEED) == drawn != batches(None)  # though PyTorch's seed is the same each time


def test_under_ddp_each_process_samples_its_own_examples_and_only_the_first_adds_noise(monkeypatch):
    from opacus.distributed import DifferentiallyPrivateDistributedDataParallel

    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    monkeypatch.setattr(torch.distributed, "broadcast", lambda *_: None)
    for rank in (0, 1):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        given = parts()
        given["module"] = DifferentiallyPrivateDistributedDataParallel(given["module"])
        model, optimizer, loader = engine().make_private(**given, noise_multiplier=1, max_grad_norm=1)
        assert {index % 2 for batch in loader.batch_sampler for index in batch} == {rank}
        (0 * model(torch.ones(1, 8)).sum()).backward()
        optimizer.pre_step()
        assert all(parameter.grad.any() == (rank == 0) for parameter in model.parameters())


@on_each_device
def test_convolutions_with_channels_last_and_batches_in_pieces(device):
    from opacus.utils.batch_memory_manager import BatchMemoryManager

    layer = torch.nn.Conv2d(20, 50, 3).to(device, memory_format=torch.channels_last)
    images = torch.utils.data.TensorDataset(torch.zeros(80, 20, 3, 3, device=device))
    secure = engine()
    model, optimizer, loader = secure.make_private(
        module=layer,
        optimizer=torch.optim.SGD(layer.parameters(), lr=1),
        data_loader=torch.utils.data.DataLoader(images, 20),
        noise_multiplier=10,
        max_grad_norm=1,
    )
    before = layer.weight.detach().clone()
    with BatchMemoryManager(data_loader=loader, max_physical_batch_size=8, optimizer=optimizer) as pieces:
        for (batch,) in pieces:
            optimizer.zero_grad()
            model(batch).mean().backward()
            optimizer.step()
    assert secure.accountant.history == [(10, 0.25, 4)]
    assert (layer.weight - before).std().item() == pytest.approx(10 * 4**0.5 / 20, rel=0.03)


ADAPTIVE = {"target_unclipped_quantile": 0.5, "clipbound_learning_rate": 0.1, "unclipped_num_std": 5}


@pytest.mark.parametrize(
    "options",
    [
        {"noise_generator": torch.Generator()},
        {"poisson_sampling": False},
        {"grad_sample_mode": "ghost_fsdp"},
        {"clipping": "adaptive", "max_clipbound": 9, "min_clipbound": 0.1, **ADAPTIVE},
    ],
)
def test_what_would_not_be_secure_is_refused(options):
    given = parts() | {"noise_multiplier": 1, "max_grad_norm": 1}
    with pytest.raises(wc.InvalidArgument, match="secure"):
        engine().make_private(**given, **options)
    engine().make_private(**given)  # the module is as it was
