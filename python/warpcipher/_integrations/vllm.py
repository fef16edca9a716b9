"""vLLM's plugin, for `--load-format warpcipher`. Only vLLM imports it, through the package's entry point."""

import copy
import os
import time
from collections.abc import Iterator
from typing import Any

from .._errors import InvalidArgument
from .._folders.api import open_folder
from .._keys.loading import load_key
from ..safetensors import safe_open
from .libraries import find
from .serving import check_served_files
from .weights import WEIGHTS, require_weights

_LOADERS = "vllm.model_executor.model_loader"
_SETTINGS = ("key", "context", "folder")


def register() -> None:
    find(f"{_LOADERS}:register_model_loader")("warpcipher")(SealedLoader)


class SealedLoader(find(f"{_LOADERS}.default_loader:DefaultModelLoader")):  # type: ignore[misc]
    """vLLM's own loader, with another source of tensors."""

    counter_before_loading_weights: float

    def __init__(self, load_config: Any) -> None:
        for hook in ("_get_weights_iterator", "load_model", "get_all_weights"):
            find(f"{_LOADERS}.default_loader:DefaultModelLoader.{hook}")
        extra = dict(load_config.model_loader_extra_config)
        self._settings = {name: extra.pop(name) for name in _SETTINGS if name in extra}
        if "key" not in self._settings or not all(isinstance(text, str) for text in self._settings.values()):
            raise InvalidArgument(
                "the warpcipher loader needs a key, and its settings are strings: "
                """--model-loader-extra-config '{"key": "model.key"}'"""
            )
        load_config = copy.copy(load_config)
        load_config.model_loader_extra_config = extra  # in which vLLM refuses names that it does not know
        super().__init__(load_config)

    def download_model(self, model_config: Any) -> None:
        self._open(model_config)

    def load_model(self, vllm_config: Any, model_config: Any, *arguments: Any, **options: Any) -> Any:
        self._open(model_config)  # before a config that is not authentic can shape a model
        return super().load_model(vllm_config, model_config, *arguments, **options)

    def get_all_weights(self, model_config: Any, model: Any) -> Any:
        """vLLM also calls this alone, to reload a model that it is serving."""
        self._open(model_config)
        self._device = next((each.device for each in model.parameters() if each.is_cuda), "cpu")
        return super().get_all_weights(model_config, model)

    def _open(self, model_config: Any) -> None:
        if model_config.trust_remote_code:
            raise InvalidArgument(
                "vLLM runs a model's code before the folder's list can be checked. Leave out "
                "--trust-remote-code, and install the model's code as a vLLM plugin."
            )
        if not os.path.isdir(served := model_config.model):
            raise InvalidArgument(f"{served} is not a folder. For a URL, see the loader's `folder` setting.")
        self._path = self._settings.get("folder", served)
        self._key = load_key(self._settings["key"])
        self._folder = open_folder(self._path, self._key, context=self._settings.get("context", "").encode())
        check_served_files(self._folder, self._path, served)
        self._served = served

    def _get_weights_iterator(self, source: Any) -> Iterator[tuple[str, Any]]:
        if source.model_or_path != self._served:
            raise InvalidArgument(
                f"this model also needs {source.model_or_path}, which is not in its folder."
            )
        member = require_weights(self._folder, self._path, source.subfolder or ".", WEIGHTS)
        self.counter_before_loading_weights = self.counter_before_loading_weights or time.perf_counter()
        with self._folder.open(member) as file, safe_open(file, self._key, device=self._device) as weights:
            for name in weights.offset_keys():
                yield source.prefix + name, weights.get_tensor(name)
