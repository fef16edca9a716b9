"""What `from_pretrained` does for each kind of class."""

import posixpath
import sys
from contextlib import ExitStack
from functools import partial
from typing import Any

from .._errors import InvalidArgument
from .._folders.reading import Folder
from .libraries import find
from .small_files import small_files, unsealed_in_memory
from .weights import ADAPTER_WEIGHTS, WEIGHTS, find_weights, lazy_state_dict, open_weights, require_weights

_OFFLOADING = "would write weights to the disk in the clear. Use more GPUs, more memory or a smaller dtype"
_REFUSED = {
    "offload_folder": _OFFLOADING,
    "offload_dir": _OFFLOADING,
    "offload_state_dict": _OFFLOADING,
    "trust_remote_code": "would copy the model's code to a plain cache. Import its class, and pass that",
    "gguf_file": "can only be a plain file. Convert the model to safetensors",
}
# A config would take these for its own attributes, so the model's loader would never see them.
_FOR_THE_LOADER = ("dtype", "torch_dtype", "quantization_config")
_ADAPTER_REMEDY = "Load its base model, and then call from_pretrained(PeftModel, path, key, model=base)."


class _NoDisk:
    """An offload folder that fails at its first use, since only transformers knows what "auto" comes to."""

    def __fspath__(self) -> str:
        raise InvalidArgument(f"this device_map {_OFFLOADING}.")


def load(cls: Any, folder: Folder, path: str, options: dict[str, Any]) -> Any:
    if not (isinstance(cls, type) and hasattr(cls, "from_pretrained")):
        raise TypeError(f"cls must be a class with from_pretrained, such as AutoTokenizer, not {cls!r:.60}.")
    for name, reason in _REFUSED.items():
        if options.pop(name, None):
            raise InvalidArgument(f"{name} {reason}.")
    subfolder = posixpath.normpath(options.pop("subfolder", None) or ".")
    names = small_files(folder, subfolder)
    if is_adapter := _is_adapter_class(cls):
        names.append(_adapter_weights(cls, folder, path, subfolder, options))
    with unsealed_in_memory(folder, names) as root:
        plain = posixpath.normpath(posixpath.join(root, subfolder))
        if not any((posixpath.dirname(name) or ".") == subfolder for name in names):
            raise InvalidArgument(f"{path} lists no config in {subfolder!r}. Check the path and `subfolder`.")
        try:
            if is_adapter:
                return cls.from_pretrained(model_id=plain, **options)
            if issubclass(cls, (find("transformers:PreTrainedModel"), _auto_model())):
                return _load_model(cls, folder, path, subfolder, plain, options)
            return _named(path, cls.from_pretrained(plain, **_without_prompt(cls), **options))
        except Exception as error:
            if root in str(error):
                error.add_note(f"{root} stood for the sealed folder {path}.")
            raise


def _auto_model() -> Any:
    return find("transformers.models.auto.auto_factory:_BaseAutoModelClass")


def _without_prompt(cls: type) -> dict[str, bool]:
    """Unless it is told, an Auto class asks at the terminal whether to run a folder's code."""
    return {"trust_remote_code": False} if cls.__name__.startswith("Auto") else {}


def _named(path: str, loaded: Any) -> Any:
    """In place of the folder in memory, which is gone."""
    for part in (loaded, getattr(loaded, "tokenizer", None), getattr(loaded, "config", None)):
        if hasattr(part, "name_or_path"):
            part.name_or_path = path  # type: ignore[union-attr]
    return loaded


def _is_adapter_class(cls: type) -> bool:
    kinds = ("peft:PeftModel", "peft:PeftMixedModel", "peft.auto:_BaseAutoPeftModel")
    return "peft" in sys.modules and issubclass(cls, tuple(map(find, kinds)))


def _adapter_weights(cls: type, folder: Folder, path: str, subfolder: str, options: dict[str, Any]) -> str:
    """PEFT reads them by path, like the small files. The base model is never looked for by its name."""
    if "model" not in options or cls.__name__.startswith("Auto"):
        raise InvalidArgument(f"an adapter needs its base model. {_ADAPTER_REMEDY}")
    return require_weights(folder, path, subfolder, ADAPTER_WEIGHTS)


def _load_model(
    cls: Any, folder: Folder, path: str, subfolder: str, plain: str, options: dict[str, Any]
) -> Any:
    if find_weights(folder, subfolder, ADAPTER_WEIGHTS):
        raise InvalidArgument(f"{path} holds an adapter. {_ADAPTER_REMEDY}")
    config, given = options.pop("config", None), dict(options)
    if not isinstance(config, find("transformers:PreTrainedConfig")):
        config, options = _read_config(cls, config or plain, options)
    if issubclass(cls, _auto_model()):
        cls, config = _concrete_class(cls, config)
        given = options  # of an Auto class, the generation config gets only what the config left
    if options.get("generation_config") is None and cls.can_generate():
        options["generation_config"] = _read_generation_config(plain, given)
    variant, stored_name = options.pop("variant", None), getattr(config, "transformers_weights", None)
    weights = stored_name.removesuffix(".index.json") if stored_name else WEIGHTS
    name = require_weights(folder, path, subfolder, weights, variant)
    extras = [find_weights(folder, subfolder, extra) for extra in getattr(type(config), "extra_files", ())]
    with ExitStack() as stack:
        state_dict = {}
        for member in filter(None, [name, *extras]):
            state_dict.update(lazy_state_dict(stack.enter_context(open_weights(folder, member))))
        result = cls.from_pretrained(
            None, config=config, state_dict=state_dict, offload_folder=_NoDisk(), **options
        )
    model = _named(path, result[0] if options.get("output_loading_info") else result)
    model._sealed_vocab_size = getattr(model.config, "vocab_size", None)  # see `saving._adapter_state`
    return result


def _read_config(cls: Any, plain: str, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Also returns the options that were not the config's, as `num_labels` is."""
    kept = {name: options.pop(name) for name in _FOR_THE_LOADER if name in options}
    reader = getattr(cls, "config_class", None) or find("transformers:AutoConfig")
    config, rest = reader.from_pretrained(
        plain, return_unused_kwargs=True, **_without_prompt(reader), **options
    )
    rest.pop("name_or_path", None)
    return config, rest | kept


def _concrete_class(auto: Any, config: Any) -> tuple[Any, Any]:
    """An Auto class cannot take a state dict. For a multimodal config it may choose the text model alone."""
    if type(config) not in auto._model_mapping:
        raise InvalidArgument(f"{auto.__name__} has no model for {type(config).__name__}. Use another class.")
    cls = find("transformers.models.auto.auto_factory:_get_model_class")(config, auto._model_mapping)
    if cls.config_class is not config.sub_configs.get("text_config"):
        return cls, config
    text_config = config.get_text_config()
    if quantization := getattr(config, "quantization_config", None):
        text_config.quantization_config = quantization
    return cls, text_config


def _read_generation_config(plain: str, options: dict[str, Any]) -> Any:
    """Older models keep these settings in config.json."""
    cls = find("transformers:GenerationConfig")
    read = partial(cls.from_pretrained, **{name: options[name] for name in options.keys() & vars(cls())})
    if posixpath.exists(posixpath.join(plain, "generation_config.json")):
        return read(plain)
    if posixpath.exists(posixpath.join(plain, "config.json")):
        return read(plain, config_file_name="config.json", _from_model_config=True)
    return None
