"""The steps of `SealedCheckpoints`, each on a `Trainer`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._errors import InvalidArgument
from .._folders.listing import LIST_NAME
from .._folders.reading import Folder
from .._folders.writing import NewFolder
from .._models.shard import quoted
from .._storage.opening import locate
from ..safetensors import load_file, load_model
from . import saving
from .libraries import find
from .weights import ADAPTER_WEIGHTS, WEIGHTS, require_weights

OPTIMIZER, SCHEDULER, STATE = "optimizer.pt", "scheduler.pt", "trainer_state.json"
_ARGUMENTS = "training_args.bin"
_SHARDED = "writes each rank's weights by itself, in the clear. Save with warpcipher.torch.SealedWriter"


def check_settings(settings: Any) -> None:
    """Takes `TrainingArguments`."""
    if locate(settings.output_dir) != settings.output_dir:
        raise InvalidArgument(
            "output_dir is a URL, where Trainer can neither find nor delete checkpoints. Name a local "
            "folder. save_model() and resume_from_checkpoint do take a URL."
        )
    # With these, weights would be written or sent without going through the hooks.
    reporters, uploads = settings.report_to or (), "would save a plain model to upload. Turn it off"
    engine = settings.distributed_state.distributed_type.value
    for is_on, cause in [
        (settings.fsdp or _is_set("ACCELERATE_USE_FSDP"), f"FSDP {_SHARDED}"),
        (settings.deepspeed or engine == "DEEPSPEED", f"DeepSpeed {_SHARDED}"),
        (engine == "XLA", f"XLA {_SHARDED}"),
        (settings.push_to_hub, "push_to_hub would upload files without their list. Upload the folder itself"),
        (settings.enable_jit_checkpoint, "enable_jit_checkpoint adds to a sealed folder. Turn it off"),
        ("wandb" in reporters and _is_set("WANDB_LOG_MODEL"), f"WANDB_LOG_MODEL {uploads}"),
        ("dvclive" in reporters and _is_set("HF_DVCLIVE_LOG_MODEL"), f"HF_DVCLIVE_LOG_MODEL {uploads}"),
    ]:
        if is_on:
            raise InvalidArgument(f"{cause}.")


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false")


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives where to write. As `Trainer` does, that then replaces what it saved before, and nothing else."""
    if not _was_saved_by_trainer(path):
        yield path
        return
    parent, name = os.path.split(path := os.path.realpath(path))
    new, old = (os.path.join(parent, f".{name}.{age}") for age in ("new", "old"))
    for left_over in filter(_was_saved_by_trainer, (new, old)):
        shutil.rmtree(left_over)
    yield new
    os.rename(path, old)
    os.rename(new, path)
    shutil.rmtree(old)


def _was_saved_by_trainer(path: str) -> bool:
    return all(os.path.isfile(os.path.join(path, name)) for name in (os.fsdecode(LIST_NAME), _ARGUMENTS))


def write_model(trainer: Any, folder: NewFolder, **options: Any) -> None:
    model = trainer.accelerator.unwrap_model(trainer.model, keep_torch_compile=False)
    processor = trainer.processing_class
    if processor is None:
        processor = getattr(trainer.data_collator, "tokenizer", None)
    saving.save(folder, [model] if processor is None else [model, processor], **options)
    write_pickle(folder, _ARGUMENTS, trainer.args)


def write_pickle(folder: NewFolder, name: str, value: Any) -> None:
    with folder.open(name) as file:
        find("torch:save")(value, file)


def read_pickle(folder: Folder, name: str) -> Any:
    with folder.open(name) as file:
        return find("torch:load")(file, map_location="cpu", weights_only=True)


def update_state(trainer: Any, run_folder: str) -> None:
    """Brings `trainer.state` up to date for a checkpoint: the best one so far, and the callbacks' states."""
    state = trainer.state
    if state.best_global_step:
        best = checkpoint_path(run_folder, state.best_global_step)
        if state.best_global_step == state.global_step or os.path.exists(best):
            state.best_model_checkpoint = best
    for callback in [*trainer.callback_handler.callbacks, trainer.control]:
        if isinstance(callback, find("transformers.trainer_callback:ExportableState")):
            name = type(callback).__name__
            if isinstance(state.stateful_callbacks.get(name), list):
                state.stateful_callbacks[name].append(callback.state())
            else:
                state.stateful_callbacks[name] = callback.state()


def checkpoint_path(run_folder: str, step: int) -> str:
    return os.path.join(run_folder, f"{find('transformers.trainer_utils:PREFIX_CHECKPOINT_DIR')}-{step}")


def load_weights(model: Any, folder: Folder, path: str) -> None:
    """In place, since the optimizer holds these parameters."""
    key = folder._options.key
    if adapters := saving.adapters_of(model):
        prefix = "" if saving.is_peft_model(model) else saving.ADAPTER_PREFIX
        for adapter, subfolder in adapters.items():
            with folder.open(require_weights(folder, path, subfolder, ADAPTER_WEIGHTS)) as member:
                tensors = {name.removeprefix(prefix): each for name, each in load_file(member, key).items()}
            result = find("peft:set_peft_model_state_dict")(model, tensors, adapter)
            _require_match(path, result.unexpected_keys)
        return
    with folder.open(require_weights(folder, path, "", WEIGHTS)) as member:
        missing, _ = load_model(model, member, key, strict=False)
    _require_match(path, sorted(set(missing) - set(getattr(model, "_keys_to_ignore_on_save", None) or ())))


def _require_match(path: str, differing: list[str]) -> None:
    if differing:
        raise InvalidArgument(
            f"{path} and the model differ in {quoted(differing)}. Use the model that it was saved from."
        )
