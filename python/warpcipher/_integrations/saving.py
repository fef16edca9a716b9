"""What `save_pretrained` writes for each kind of object.

A library's own `save_pretrained` writes an object that has no weights, to a folder in memory. For a model it
would write the weights there too, so its steps are taken here.
"""

import copy
import json
import os
import posixpath
import sys
from collections.abc import Sequence
from typing import Any

from .._errors import InvalidArgument
from .._folders.api import new_folder
from .._folders.selection import matcher
from .._folders.writing import NewFolder
from .._keys.interface import AnyKey
from .._storage.opening import is_url, locate
from .._types import Data, Path
from ..safetensors import save_file
from .libraries import find
from .small_files import contents_of, scratch_in_memory
from .weights import ADAPTER_WEIGHTS, WEIGHTS, names_of_weights

# PEFT's files name an adapter's tensors as a `PeftModel` does.
ADAPTER_PREFIX = "base_model.model."
# Any other object's own `save_pretrained` might write weights in the clear, as a pipeline's does.
_KNOWN_CLASSES = {
    *("PreTrainedModel", "PeftModel", "PreTrainedConfig", "GenerationConfig", "PeftConfigMixin"),
    *("PreTrainedTokenizerBase", "ProcessorMixin", "FeatureExtractionMixin", "ImageProcessingMixin"),
}


def is_known(thing: Any) -> bool:
    """By name, since importing all those classes would take seconds."""
    return any(cls.__name__ in _KNOWN_CLASSES for cls in type(_unwrapped(thing)).__mro__)


def create(path: Path, key: AnyKey, context: Data, storage_options: Any = None) -> NewFolder:
    """The libraries make the folders above a new one."""
    if not is_url(place := locate(path, storage_options)):
        os.makedirs(os.path.dirname(os.path.abspath(place)), exist_ok=True)
    return new_folder(path, key, context=context, storage_options=storage_options)


def write_files(folder: NewFolder, contents: dict[str, bytes], readable: Sequence[str] = ()) -> None:
    is_readable = matcher(readable, ".")
    for name, content in contents.items():
        if is_readable(os.fsencode(name)):
            folder.write_readable(name, content)
        else:
            with folder.open(name) as file:
                file.write(content)


def write_tensors(folder: NewFolder, name: str, tensors: dict[str, Any]) -> None:
    with folder.open(name) as file:
        contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
        save_file(contiguous, file, folder._options.key, {"format": "pt"})


def is_peft_model(model: Any) -> bool:
    return "peft" in sys.modules and isinstance(model, find("peft:PeftModel"))


def adapters_of(model: Any) -> dict[str, str]:
    """Each adapter's name, with the subfolder in which the libraries keep it."""
    if is_peft_model(model):
        return {name: "" if name == "default" else name for name in model.peft_config}
    if not getattr(model, "_hf_peft_config_loaded", False):
        return {}
    if len(active := model.active_adapters()) > 1:
        raise InvalidArgument(f"the adapters {active} are all active. Choose one with set_adapter().")
    return {active[0]: ""}


def save(
    folder: NewFolder,
    things: list[Any],
    *,
    readable: Sequence[str] = (),
    max_shard_size: int | str = "50GB",
    variant: str | None = None,
    state_dict: dict[str, Any] | None = None,
    save_original_format: bool = True,
) -> None:
    module = find("torch.nn:Module")
    if sum(isinstance(thing, module) for thing in things) > 1:
        raise InvalidArgument("a folder holds one model. Save each of these in a folder of its own.")
    with scratch_in_memory() as scratch:
        for thing in things:
            if not isinstance(thing, module):
                thing.save_pretrained(scratch)
            elif adapters := adapters_of(model := _unwrapped(thing)):
                if not is_peft_model(model) and model.can_generate():
                    model.generation_config.save_pretrained(scratch)
                for adapter, subfolder in adapters.items():
                    _save_adapter_config(model, adapter, posixpath.join(scratch, subfolder))
                    tensors = _adapter_state(model, adapter, state_dict)
                    write_tensors(folder, posixpath.join(subfolder, ADAPTER_WEIGHTS), tensors)
            else:
                tensors = dict(model.state_dict() if state_dict is None else state_dict)
                if isinstance(model, find("transformers:PreTrainedModel")):
                    _save_configs(model, scratch)
                    tensors = _stored_form(model, tensors, save_original_format)
                _write_shards(folder, tensors, max_shard_size, variant)
        write_files(folder, contents_of(scratch), readable)


def _unwrapped(model: Any) -> Any:
    """Without what DistributedDataParallel and torch.compile put around it."""
    if not isinstance(model, find("torch.nn:Module")):
        return model
    model = find("transformers.modeling_utils:unwrap_model")(model)
    return getattr(model, "_orig_mod", model)


def _save_configs(model: Any, scratch: str) -> None:
    quantizer = getattr(model, "hf_quantizer", None)
    if quantizer and (not quantizer.is_serializable() or quantizer.get_state_dict_and_metadata(model)[0]):
        raise InvalidArgument(
            f"the weights of {type(quantizer).__name__} are not plain tensors. Save the model unquantized."
        )
    model.config.dtype = model.dtype
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(scratch)
    if model.can_generate():
        model.generation_config.save_pretrained(scratch)


def _stored_form(model: Any, tensors: dict[str, Any], is_original: bool) -> dict[str, Any]:
    """The original format is that of the model's makers, such as a tensor for each expert."""
    if any(hasattr(tensor, "device_mesh") for tensor in tensors.values()):
        raise InvalidArgument("this model is sharded over ranks. Save it with warpcipher.torch.SealedWriter.")
    for name in model._keys_to_ignore_on_save or ():
        tensors.pop(name, None)
    tensors = find("transformers.modeling_utils:remove_tied_weights_from_state_dict")(tensors, model)
    for name in [name for name, tensor in tensors.items() if tensor.is_meta]:
        tensors[name] = find("transformers.modeling_utils:load_offloaded_parameter")(model, name)
    if is_original:
        tensors = find("transformers.core_model_loading:revert_weight_conversion")(model, tensors)
    return dict(tensors)


def _write_shards(
    folder: NewFolder, tensors: dict[str, Any], max_size: int | str, variant: str | None
) -> None:
    whole, index_name = names_of_weights(WEIGHTS, variant)
    split = find("huggingface_hub:split_torch_state_dict_into_shards")(
        tensors,
        filename_pattern=whole.replace(".safetensors", "{suffix}.safetensors"),
        max_shard_size=max_size,
    )
    for shard, names in split.filename_to_tensors.items():
        write_tensors(folder, shard, {name: tensors[name] for name in names})
    if split.is_sharded:
        index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
        write_files(folder, {index_name: json.dumps(index, indent=2, sort_keys=True).encode()})


def _save_adapter_config(model: Any, adapter: str, place: str) -> None:
    config = copy.copy(model.peft_config[adapter])
    config.inference_mode = True
    config.save_pretrained(place)


def _adapter_state(model: Any, adapter: str, state_dict: dict[str, Any] | None) -> dict[str, Any]:
    """Embeddings are saved too if they were resized.

    PEFT finds that out from the base model's config.json, which it cannot read if that is sealed. So
    `from_pretrained` notes the size, and PEFT is not shown the base model's path.
    """
    config, is_resized = model.peft_config[adapter], False
    base_path = config.base_model_name_or_path
    try:
        if hasattr(model, "_sealed_vocab_size"):
            config.base_model_name_or_path = None
            is_resized = model._sealed_vocab_size != getattr(model.config, "vocab_size", None)
        tensors = find("peft:get_peft_model_state_dict")(
            model, state_dict, adapter, save_embedding_layers=is_resized or "auto"
        )
    finally:
        config.base_model_name_or_path = base_path
    prefix = "" if is_peft_model(model) else ADAPTER_PREFIX
    return {prefix + name: tensor for name, tensor in tensors.items()}
