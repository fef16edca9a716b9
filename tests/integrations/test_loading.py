"""`from_pretrained` gives what the plain loader gives."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import warpcipher as wc
from support import gpu
from support.commands import warpcipher
from support.pretrained import (
    ARCHITECTURES,
    MARKER,
    assert_same,
    auto_class,
    make,
    make_tokenizer,
    marked,
    no_plaintext,
)
from warpcipher._integrations import libraries, small_files, weights
from warpcipher._models.checkpoint import Checkpoint
from warpcipher.transformers import from_pretrained

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_model_sealed_by_the_command_gives_the_same_outputs(here, work, key, architecture, device):
    make(architecture).save_pretrained(
        "plain", max_shard_size="200KB" if architecture == "mixtral" else "1GB"
    )
    assert os.path.exists("plain/model.safetensors.index.json") == (architecture == "mixtral")
    warpcipher("seal", "-r", "-k", "key", "--no-sync", "-o", work / "sealed", "plain")
    with no_plaintext(work):
        model = from_pretrained(auto_class(architecture), work / "sealed", key, device_map=device)
    assert_same(model, auto_class(architecture).from_pretrained("plain", device_map=device))
    assert model.name_or_path == model.config.name_or_path == str(work / "sealed")
    assert os.listdir(work / "temporary") == []


def test_the_watch_finds_a_plain_copy_even_if_it_is_removed(work):
    with pytest.raises(AssertionError, match=r"model\.safetensors"), no_plaintext(work):  # noqa: SIM117
        with tempfile.TemporaryDirectory() as passing:
            make("bert").save_pretrained(passing)


@pytest.mark.parametrize("device", DEVICES)
def test_a_lora_adapter_gives_the_same_outputs(store, work, key, device):
    peft, cls = gpu.framework("peft"), auto_class("llama")
    plain, sealed = store(make("llama"))
    config = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    plain_adapter, adapter = store(marked(peft.get_peft_model(make("llama"), config)), name="adapter")
    assert MARKER in (plain_adapter / "adapter_model.safetensors").read_bytes()
    with no_plaintext(work):
        base = from_pretrained(cls, sealed, key, device_map=device)
        model = from_pretrained(peft.PeftModel, adapter, key, model=base)
    assert_same(
        model, peft.PeftModel.from_pretrained(cls.from_pretrained(plain, device_map=device), plain_adapter)
    )
    for wrong in (cls, peft.PeftModel, peft.AutoPeftModelForCausalLM):
        with pytest.raises(wc.InvalidArgument, match="model=base"):
            from_pretrained(wrong, adapter, key)


def test_tokenizers_processors_and_configs_load(store, key, transformers):
    processor = transformers.Wav2Vec2FeatureExtractor(sampling_rate=8000)
    plain, sealed = store(make("bert").config, make_tokenizer(), processor, readable=["config.json"])
    tokenizer = from_pretrained(transformers.AutoTokenizer, sealed, key, padding_side="left")
    assert tokenizer("sealed models").input_ids == [2, 5, 6, 3]
    assert (tokenizer.padding_side, tokenizer.name_or_path) == ("left", str(sealed))
    assert from_pretrained(transformers.AutoFeatureExtractor, sealed, key).sampling_rate == 8000
    config = from_pretrained(transformers.AutoConfig, sealed, key)
    assert config.to_diff_dict() == transformers.AutoConfig.from_pretrained(plain).to_diff_dict()


@pytest.mark.parametrize("name", ["AutoModelForCausalLM", "LlamaForCausalLM"])
def test_options_pass_through(tmp_path, work, key, torch, transformers, name):
    model, cls = make("llama"), getattr(transformers, name)
    model.generation_config.max_length = 17
    model.save_pretrained(tmp_path / "plain/text", variant="small", max_shard_size="100KB")
    wc.seal_folder(tmp_path / "plain", work / "sealed", key, context=b"v1", readable=["*.json"])
    options = {"subfolder": "text", "variant": "small", "dtype": torch.bfloat16, "rms_norm_eps": 0.5}
    options |= {"attn_implementation": "eager", "output_loading_info": True, "local_files_only": True}
    options["eos_token_id"] = 5  # which is the generation config's too
    ours, report = from_pretrained(cls, work / "sealed", key, context=b"v1", **options)
    theirs, their_report = cls.from_pretrained(tmp_path / "plain", **options)
    assert_same(ours, theirs)
    assert (report, ours.config._attn_implementation, ours.dtype) == (their_report, "eager", torch.bfloat16)
    assert ours.generation_config == theirs.generation_config
    assert ours.generation_config.max_length == 17


def test_an_old_config_gives_the_dtype_and_generation_settings(tmp_path, work, key, torch):
    make("gpt2").to(torch.bfloat16).save_pretrained(plain := tmp_path / "plain")
    (plain / "generation_config.json").unlink()
    config = json.loads((plain / "config.json").read_text())
    (plain / "config.json").write_text(json.dumps(config | {"dtype": None, "max_length": 19}))
    wc.seal_folder(plain, work / "sealed", key)
    ours, theirs = (
        from_pretrained(auto_class("gpt2"), work / "sealed", key),
        auto_class("gpt2").from_pretrained(plain),
    )
    assert_same(ours, theirs)
    assert (ours.dtype, ours.generation_config.max_length) == (torch.bfloat16, 19)


def test_a_new_head_is_put_on_a_sealed_body(store, key, torch, transformers):
    _, sealed = store(body := make("bert"))
    model = from_pretrained(transformers.AutoModelForSequenceClassification, sealed, key, num_labels=5)
    assert model.classifier.out_features == 5
    assert torch.equal(model.bert.pooler.dense.weight, body.pooler.dense.weight)


@pytest.mark.parametrize("device", DEVICES)
def test_weights_are_read_once_in_groups_and_on_their_device(store, key, monkeypatch, device):
    _, sealed = store(model := make("llama", num_hidden_layers=12))
    reads, fill = [], Checkpoint.fill
    monkeypatch.setattr(weights, "MAX_BYTES_AHEAD", 1 << 19)
    monkeypatch.setattr(Checkpoint, "fill", lambda self, to: (reads.append(to := list(to)), fill(self, to)))
    from_pretrained(auto_class("llama"), sealed, key, device_map=device)
    size = sum(weight.nbytes for weight in model.parameters())
    assert sum(view.size for read in reads for _, view in read) == size
    assert len(reads) == -(-size >> 19)
    assert {view.gpu for read in reads for _, view in read} == {None if device == "cpu" else 0}


@pytest.mark.real_gpu
def test_a_gpu_holds_no_second_copy_and_may_share_the_model_with_the_cpu(store, key, torch, monkeypatch):
    cls = auto_class("llama")
    plain, sealed = store(model := make("llama", num_hidden_layers=12, hidden_size=512))
    monkeypatch.setattr(weights, "MAX_BYTES_AHEAD", 1 << 21)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    from_pretrained(cls, sealed, key, device_map="cuda")
    assert torch.cuda.max_memory_allocated() - before < 1.1 * sum(
        weight.nbytes for weight in model.parameters()
    )
    split = {"device_map": "auto", "max_memory": {0: "25MB", "cpu": "1GB"}}
    ours, theirs = from_pretrained(cls, sealed, key, **split), cls.from_pretrained(plain, **split)
    assert set(ours.hf_device_map.values()) == {0, "cpu"}
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"offload_folder": "offloaded"},
        {"device_map": {"": "disk"}},
        {"device_map": "auto", "max_memory": {"cpu": "200KB"}},
        {"trust_remote_code": True},
        {"gguf_file": "model.gguf"},
    ],
)
def test_an_option_that_needs_plain_files_is_refused(store, work, key, monkeypatch, options):
    _, sealed = store(make("llama"))
    monkeypatch.chdir(work)
    with no_plaintext(work), pytest.raises(wc.InvalidArgument, match=r"in the clear|plain"):
        from_pretrained(auto_class("llama"), sealed, key, **options)


@pytest.mark.parametrize(
    "name", ["config.json", "generation_config.json", "model.safetensors", "warpcipher.list"]
)
def test_a_file_from_another_folder_or_no_list_is_refused(store, key, name):
    _, sealed = store(make("gpt2"), readable=["config.json"])
    _, other = store(make("gpt2", layer_norm_epsilon=2e-5), name="other", readable=["config.json"])
    if name == "warpcipher.list":
        (sealed / name).unlink()
    else:
        shutil.copy(other / name, sealed / name)
    with pytest.raises(wc.AuthenticationError, match=name):
        from_pretrained(auto_class("gpt2"), sealed, key)


def test_a_file_that_is_not_listed_is_not_seen(store, key):
    model = make("gpt2")
    model.save_pretrained = lambda path: (
        type(model).save_pretrained(model, path),
        (path / "generation_config.json").unlink(),
    )
    _, sealed = store(model)
    (sealed / "generation_config.json").write_text('{"max_length": 3}')
    assert from_pretrained(auto_class("gpt2"), sealed, key).generation_config.max_length != 3


def test_mistakes_name_their_cause(store, key, transformers):
    _, sealed = store(make("bert").config)
    with pytest.raises(wc.InvalidArgument, match=r"lists neither model\.safetensors nor"):
        from_pretrained(transformers.AutoModel, sealed, key)
    with pytest.raises(wc.InvalidArgument, match="no config in 'text'"):
        from_pretrained(transformers.AutoModel, sealed, key, subfolder="text")
    with pytest.raises(wc.InvalidArgument, match="AutoModelForCTC has no model for BertConfig"):
        from_pretrained(transformers.AutoModelForCTC, sealed, key)
    with pytest.raises(TypeError, match="must be a class"):
        from_pretrained("gpt2", sealed, key)


def test_a_hook_that_is_gone_is_named(store, key, monkeypatch):
    _, sealed = store(make("bert"))
    monkeypatch.delattr("transformers.models.auto.auto_factory._get_model_class")
    with pytest.raises(
        wc.Error, match=r"transformers \S+ has no \S+_get_model_class.* tested with transformers 5"
    ):
        from_pretrained(auto_class("bert"), sealed, key)
    with pytest.raises(wc.Error, match=r"has no transformers\.gone\.name"):
        libraries.find("transformers.gone:name")


def test_small_files_are_held_in_memory_by_a_python_with_no_memfd_create(work, key, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with wc.new_folder(work / "sealed", key) as folder, folder.open("config.json") as file:
        file.write(b"{}")
    with small_files.unsealed_in_memory(wc.open_folder(work / "sealed", key), ["config.json"]) as root:
        link = Path(root, "config.json")
        assert link.read_bytes() == b"{}"
        assert link.readlink().readlink().name.startswith("memfd:")
        assert not os.get_inheritable(int(link.readlink().name))


def test_only_small_files_near_the_top_are_held_in_memory(work, key, monkeypatch):
    monkeypatch.setattr(small_files, "MAX_SMALL_FILE_BYTES", 10)
    sizes = {"a.json": 10, "b.json": 11, "c/d.txt": 1, "c/e/f.txt": 1, "model.onnx": 1, "g.safetensors": 1}
    with wc.new_folder(work / "sealed", key) as folder:
        for name, size in sizes.items():
            with folder.open(name) as file:
                file.write(bytes(size))
    folder = wc.open_folder(work / "sealed", key)
    assert small_files.small_files(folder) == ["a.json", "c/d.txt"]
    assert small_files.small_files(folder, "c") == ["c/d.txt", "c/e/f.txt"]
