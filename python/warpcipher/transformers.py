"""Sealed folders for Hugging Face's transformers and PEFT (docs/models.md).

    model = from_pretrained(AutoModelForCausalLM, "llama.sealed", key, device_map="cuda")
    save_pretrained([model, tokenizer], "tuned.sealed", key)

No plaintext reaches the disk, and nothing in those libraries is patched. Tested with transformers 5.17 and
5.27, and PEFT 0.21 and 0.22.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ._errors import InvalidArgument
from ._folders.api import open_folder
from ._folders.reading import Folder
from ._folders.writing import NewFolder
from ._integrations import loading, saving
from ._integrations import trainer as _steps
from ._integrations.libraries import find
from ._integrations.small_files import contents_of, scratch_in_memory, small_files, unsealed_in_memory
from ._keys.interface import AnyKey
from ._sealed.engine import Options
from ._types import Data, Path, StorageOptions

__all__ = ["SealedCheckpoints", "from_pretrained", "save_pretrained"]


def from_pretrained(
    cls: Any,
    path: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    storage_options: StorageOptions = None,
    **options: Any,
) -> Any:
    """Loads a model, tokenizer, processor, config or adapter from a sealed folder.

    Each file is checked against the folder's list. Weights for a GPU are decrypted there.

    Args:
        cls: The class whose own `from_pretrained` would load the plain folder, such as `AutoTokenizer`.
        path: A sealed folder, or its URL.
        key: What it was sealed with.
        context: The bytes that it was sealed with as its context.
        storage_options: For a URL, the options of its fsspec client, such as credentials.
        **options: Those of `cls.from_pretrained`, such as `dtype`, `device_map` and `subfolder`. For
            `PeftModel`, `model=` is the base model.

    Returns:
        What `cls.from_pretrained` returns.

    Raises:
        AuthenticationError: The key or context is wrong, the list is missing, or a file is not as listed.
        InvalidArgument: An option would put plaintext on the disk, as offloading and `trust_remote_code`
            do, or the folder has no weights in the safetensors format.
        Error: This version of a library lacks something that is needed.
        OSError: A file cannot be read.
    """
    with open_folder(path, key, context=context, storage_options=storage_options) as folder:
        return loading.load(cls, folder, os.fsdecode(path), options)


def save_pretrained(
    objects: Any,
    path: Path,
    key: AnyKey,
    *,
    context: Data = b"",
    readable: Sequence[str] = (),
    max_shard_size: int | str = "50GB",
    variant: str | None = None,
    state_dict: dict[str, Any] | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Saves a model and what belongs with it as one sealed folder, which appears only when it is complete.

    Unsealed, it is what their own `save_pretrained` writes. Weights on a GPU are encrypted there.

    Args:
        objects: A model, PEFT model, tokenizer, processor or config, or a list with at most one model.
        path: A folder that is new or empty, or its URL.
        key: What to seal it with.
        context: Any bytes, such as a version's name. They are not stored, and loading needs the same ones.
        readable: Patterns, such as "*.json", of the files to leave in the clear. Weights are always sealed.
        max_shard_size: The most bytes of weights in a file, as a number or a text such as "5GB".
        variant: A word for the weights' file names, such as "fp16".
        state_dict: Tensors to save in place of the model's own.
        storage_options: For a URL, the options of its fsspec client, such as credentials.

    Returns:
        None. The sealed folder is at `path`.

    Raises:
        FileExistsError: The folder is not empty.
        InvalidArgument: There are two models, or the weights are not plain tensors in this process.
        TypeError: An object is of another kind, such as a pipeline.
        Error: This version of a library lacks something that is needed.
        OSError: The folder cannot be written.
    """
    things = list(objects) if isinstance(objects, list | tuple) else [objects]
    if not things or not all(map(saving.is_known, things)):
        raise TypeError("objects must be a model, tokenizer, processor or config, or a list of them.")
    with saving.create(path, key, context, storage_options) as folder:
        saving.save(
            folder,
            things,
            readable=readable,
            max_shard_size=max_shard_size,
            variant=variant,
            state_dict=state_dict,
        )


class SealedCheckpoints:
    """Makes a `Trainer` write each checkpoint and saved model as a sealed folder, and resume from those.

        class MyTrainer(SealedCheckpoints, Trainer): ...

    `save_model()` writes `final` in the output folder, since that one also holds the checkpoints.

    Args:
        *arguments, **options: The trainer's own.
        sealing_key: What to seal with. To resume or to load the best model, it must also open.
        sealing_context: Any bytes, such as the run's name. Resuming needs the same ones.

    Raises:
        InvalidArgument: A setting would write weights in the clear, as FSDP and DeepSpeed do, or
            `output_dir` is a URL.
        Error: This version of transformers lacks a method that is needed.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self, *arguments: Any, sealing_key: AnyKey, sealing_context: Data = b"", **options: Any
    ) -> None:
        for name in _HOOKS:
            find(f"transformers:Trainer.{name}")
        Options(sealing_key, sealing_context, "auto", None)  # checks them now, not at the first checkpoint
        self._sealing_key, self._sealing_context = sealing_key, sealing_context
        self._resumed: tuple[Folder, str] | None = None
        for given in (*arguments, *options.values()):
            if isinstance(given, find("transformers:TrainingArguments")):
                _steps.check_settings(given)  # before Trainer acts on them
        super().__init__(*arguments, **options)
        _steps.check_settings(self.args)  # its defaults, which follow the environment

    def train(self, resume_from_checkpoint: Any = None, *arguments: Any, **options: Any) -> Any:
        """Trains, as `Trainer.train` does.

        Args:
            resume_from_checkpoint: A sealed checkpoint, or True for the last one in the output folder.
            *arguments, **options: Those of `Trainer.train`.

        Returns:
            What `Trainer.train` returns.

        Raises:
            AuthenticationError: The checkpoint has no list, is damaged, or has another key or context.
            InvalidArgument: There is no checkpoint, or it is another model's.
        """
        train = super().train  # type: ignore[misc]
        if (path := resume_from_checkpoint) is True:
            path = find("transformers.trainer_utils:get_last_checkpoint")(self.args.output_dir)
            if path is None:
                raise InvalidArgument(f"{self.args.output_dir} has no checkpoint to resume from.")
        if not path:
            return train(None, *arguments, **options)
        folder = self._open_sealed(path)
        if _steps.STATE not in folder.names():
            raise InvalidArgument(f"{path} is not a checkpoint, since it lists no {_steps.STATE}.")
        # Trainer reads its state, the generators' and the scaler's by path.
        names = {*small_files(folder), *(name for name in folder.names() if name.endswith((".pt", ".pth")))}
        with unsealed_in_memory(folder, names - {_steps.OPTIMIZER}) as plain:
            self._resumed = folder, os.fsdecode(path)
            return train(plain, *arguments, **options)

    def _open_sealed(self, path: Path) -> Folder:
        return open_folder(path, self._sealing_key, context=self._sealing_context)

    @contextmanager
    def _create_sealed(self, path: str) -> Iterator[NewFolder]:
        key, context = self._sealing_key, self._sealing_context
        with _steps.replacing(path) as place, saving.create(place, key, context) as folder:
            yield folder

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        if not self.args.should_save:
            return
        if output_dir is None or os.path.realpath(output_dir) == os.path.realpath(self.args.output_dir):
            output_dir = os.path.join(self.args.output_dir, "final")
        with self._create_sealed(output_dir) as folder:
            _steps.write_model(self, folder, state_dict=state_dict)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        """Trainer's own makes the folder file by file, so a kill would leave a part of a checkpoint."""
        if self.hp_search_backend is None and trial is None:
            self.store_flos()
        run_folder = self._get_output_dir(trial=trial)
        _steps.update_state(self, run_folder)
        with scratch_in_memory() as scratch:
            if not self.args.save_only_model:
                self._save_scaler(scratch)
                self._save_rng_state(scratch)
            if self.args.should_save:
                self.state.save_to_json(os.path.join(scratch, _steps.STATE))
            of_ranks = find("accelerate.utils:gather_object")([contents_of(scratch)])
        if self.args.should_save:
            with self._create_sealed(_steps.checkpoint_path(run_folder, self.state.global_step)) as folder:
                # Under the module's own names, so that resuming can decrypt straight into it.
                _steps.write_model(self, folder, save_original_format=False)
                saving.write_files(folder, {name: data for each in of_ranks for name, data in each.items()})
                if not self.args.save_only_model:
                    _steps.write_pickle(folder, _steps.OPTIMIZER, self.optimizer.state_dict())
                    _steps.write_pickle(folder, _steps.SCHEDULER, self.lr_scheduler.state_dict())
            find("transformers.trainer_utils:rotate_checkpoints")(
                output_dir=run_folder,
                save_total_limit=self.args.save_total_limit,
                best_model_checkpoint=self.state.best_model_checkpoint,
                use_mtime=True,
            )
        self.accelerator.wait_for_everyone()

    def _tune_save_checkpoint(self, checkpoint_dir: str) -> None:
        raise InvalidArgument("Ray Tune's checkpoints are not sealed. Search with another back end.")

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        assert self._resumed is not None
        _steps.load_weights(self.model if model is None else model, *self._resumed)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        if (
            checkpoint is not None
            and self._resumed
            and _steps.OPTIMIZER in (folder := self._resumed[0]).names()
        ):
            self.optimizer.load_state_dict(_steps.read_pickle(folder, _steps.OPTIMIZER))
            self.lr_scheduler.load_state_dict(_steps.read_pickle(folder, _steps.SCHEDULER))

    def _load_best_model(self) -> None:
        path = self.state.best_model_checkpoint
        _steps.load_weights(self.model, self._open_sealed(path), path)


# If Trainer stopped calling one of these, it would write or read a plain file in its place.
_HOOKS = (
    *("_save", "_save_checkpoint", "_save_scaler", "_save_rng_state", "_get_output_dir"),
    *("_load_from_checkpoint", "_load_optimizer_and_scheduler", "_load_best_model"),
)
