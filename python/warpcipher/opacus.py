"""Opacus with secure noise and secure Poisson sampling, and no torchcsprng.

from warpcipher.opacus import SecurePrivacyEngine
engine = SecurePrivacyEngine()    # in place of opacus.PrivacyEngine(secure_mode=True)
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from ._errors import InvalidArgument
from ._extras import require
from .random import Generator

__all__ = ["SecurePrivacyEngine"]

_opacus, _torch = require("opacus", "opacus"), require("torch", "opacus")

_PrivacyEngine: Any = _opacus.PrivacyEngine
_Sampler: Any = require("opacus.utils.uniform_sampler", "opacus").UniformWithReplacementSampler

# With these, Opacus draws nothing but the gradients' noise, and only on rank 0. Adaptive clipping draws more.
_SECURED = {
    "clipping": ("flat", "per_layer"),
    "grad_sample_mode": ("hooks", "functorch", "ew", "no_op", "ghost"),
    "poisson_sampling": (True,),
    "noise_generator": (None,),
}


class SecurePrivacyEngine(_PrivacyEngine):  # type: ignore[misc]
    """Opacus's `PrivacyEngine`, whose optimizers and data loaders take their randomness from warpcipher.

    Args:
        accountant: As for `PrivacyEngine`.
        generator: By default, one with no seed. Give a seeded one only for tests, and each process its own.

    Raises:
        TypeError: `generator` is not a `warpcipher.random.Generator`.
    """

    def __init__(self, *, accountant: str = "prv", generator: Generator | None = None) -> None:
        if not isinstance(generator, Generator | None):
            raise TypeError(
                f"generator must be a warpcipher.random.Generator, not {type(generator).__name__}."
            )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Secure RNG turned off")
            super().__init__(accountant=accountant)
        self._generator = generator or Generator()

    def make_private(self, **options: Any) -> tuple[Any, ...]:
        """As Opacus's own. `make_private_with_epsilon` comes through here too.

        Args:
            **options: Those of `PrivacyEngine.make_private`.

        Returns:
            What that returns: the module, the optimizer, a criterion for ghost clipping, and the data loader.

        Raises:
            InvalidArgument: Some of the randomness would not be secure: with `noise_generator`,
                `poisson_sampling=False`, adaptive clipping or FSDP.
        """
        # Before Opacus puts its hooks on the module, after which it could not be given again.
        for name, values in _SECURED.items():
            if options.get(name, values[0]) not in values:
                raise InvalidArgument(
                    f"with that {name}, Opacus would draw from PyTorch's insecure generator. "
                    f"Give {' or '.join(map(repr, values))}."
                )
        if isinstance(options.get("module"), _opacus.privacy_engine.FSDPModule):
            raise InvalidArgument("under FSDP, Opacus would draw from PyTorch's insecure generator. Use DDP.")
        private: tuple[Any, ...] = super().make_private(**options)
        optimizer, loader = private[1], private[-1]
        _secure_noise(optimizer, self._generator)
        # A DataLoader refuses a new sampler once it is made, and Opacus's takes none.
        vars(loader)["batch_sampler"] = _PoissonSampler(loader, self._generator)
        return private


def _secure_noise(optimizer: Any, generator: Generator) -> None:
    set_gradients = optimizer.add_noise

    def add_noise() -> None:
        multiplier, optimizer.noise_multiplier = optimizer.noise_multiplier, 0
        try:
            set_gradients()
        finally:
            optimizer.noise_multiplier = multiplier
        if getattr(optimizer, "rank", 0) != 0:
            return
        gradients = [parameter.grad for parameter in optimizer.params]
        generator.add_noise(gradients, multiplier * optimizer.max_grad_norm)

    optimizer.add_noise = add_noise


class _PoissonSampler(_Sampler):  # type: ignore[misc]
    """Takes each example with the loader's rate. Under DDP, each process has its own part of them."""

    def __init__(self, loader: Any, generator: Generator) -> None:
        theirs = loader.batch_sampler
        self._examples = _torch.arange(
            getattr(theirs, "rank", 0), len(loader.dataset), getattr(theirs, "num_replicas", 1), device="cpu"
        )
        self._generator = generator
        super().__init__(num_samples=len(self._examples), sample_rate=theirs.sample_rate, steps=len(theirs))

    def __iter__(self) -> Iterator[list[int]]:
        chances = _torch.empty_like(self._examples, dtype=_torch.float64)
        for _ in range(len(self)):
            yield self._examples[self._generator.uniform(chances) < self.sample_rate].tolist()

    def set_epoch(self, epoch: int) -> None:
        """Training loops call this on a distributed sampler. Every batch here is fresh anyway."""
