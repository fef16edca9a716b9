"""A folder's files, one at a time: by their paths, from open_folder, and into new_folder."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import warpcipher as wc
from support.commands import warpcipher
from support.keys import Provider
from support.native import GOLDEN
from support.trees import flip, swap
from warpcipher import safetensors


def read(path, key, **options):
    with wc.open(path, "rb", key, **options) as file:
        return file.read()


def unseal_file(path, key, **options):
    wc.unseal_file(path, "out", key, **options)
    return Path("out").read_bytes()


@pytest.mark.parametrize("read", [read, unseal_file])
def test_a_file_is_checked_against_the_list_above_it(plain, sealed, key, read):
    os.symlink("sealed/b", "shortcut")
    for name in ("a", "sub/long", "sub/link", "alias/chunk"):
        assert read(sealed / name, key) == (plain / name).read_bytes()
    assert read("shortcut", key) == (plain / "b").read_bytes()
    with pytest.raises(wc.AuthenticationError, match="wrong key"):
        read("sealed/a", wc.Key.generate())
    swap(sealed / "a", sealed / "b")
    (sealed / "nothing").write_bytes(wc.seal(b"", key))
    for name in ("a", "nothing"):
        with pytest.raises(wc.AuthenticationError, match="not the file that the list names"):
            read(sealed / name, key)
    os.rename("sealed/a", "sealed/sub/new")
    with pytest.raises(wc.AuthenticationError, match="added after"):
        read("sealed/sub/new", key)
    (sealed / "warpcipher.list").unlink()
    with pytest.raises(wc.AuthenticationError, match=r"a file of a sealed folder.*--alone"):
        read("sealed/b", key)
    assert read("sealed/b", key, alone=True) == (plain / "a").read_bytes()
    assert read("sealed/nothing", key, alone=True) == b""


def test_the_commands_check_the_list_unless_told_not_to(plain, sealed):
    assert warpcipher("unseal", "-k", "key", "sealed/a").stdout == (plain / "a").read_bytes()
    swap(sealed / "a", sealed / "b")
    for command in ("unseal", "verify"):
        assert "not the file" in warpcipher(command, "-k", "key", "sealed/a", status=1).stderr
    piped = (sealed / "b").read_bytes()
    assert "--alone" in warpcipher("unseal", "-k", "key", input=piped, status=1).stderr
    assert warpcipher("unseal", "-k", "key", "--alone", input=piped).stdout == (plain / "a").read_bytes()


def test_a_file_object_has_a_list_only_if_it_has_a_path(plain, sealed, key):
    with open(sealed / "a", "rb") as file:
        assert read(file, key) == (plain / "a").read_bytes()
    with pytest.raises(wc.AuthenticationError, match="alone=True"):
        read(io.BytesIO((sealed / "a").read_bytes()), key)


def test_a_list_that_is_itself_a_member_is_passed_over(sealed, key):
    os.mkdir("outer")
    shutil.move(sealed, "outer")
    wc.seal_folder("outer", "twice", key)
    assert read("twice/sealed/a", key) == Path("outer/sealed/a").read_bytes()


def test_a_passphrase_is_stretched_once_for_files_opened_by_path(plain, scrypt_runs):
    wc.seal_folder(plain, "sealed", wc.Passphrase("pass"))
    passphrase = wc.Passphrase("pass")
    for name in ("a", "b", "sub/long"):
        assert read(f"sealed/{name}", passphrase) == (plain / name).read_bytes()
    assert len(scrypt_runs) == 2


def test_a_file_of_version_1_opens_in_its_folder_and_out_of_it(key):
    shutil.copy(GOLDEN / "folder-v1/hello.txt", "copy")
    for path in (GOLDEN / "folder-v1/hello.txt", "copy"):
        assert read(path, key, context=b"golden") == b"hello"
    assert wc.open_folder(GOLDEN / "folder-v1", key, context=b"golden").open("sub/link").read() == b"hello"


def test_an_open_folder_serves_threads_and_other_processes(plain, sealed, key):
    with wc.open_folder(sealed, key) as folder, ThreadPoolExecutor(4) as pool:
        names = folder.names()
        os.chdir(plain)
        assert names == sorted(str(path) for path in Path().rglob("*") if path.is_file())
        expected = [Path(name).read_bytes() for name in names]
        assert list(pool.map(lambda name: folder.open(name).read(), names * 4)) == expected * 4
        assert pickle.loads(pickle.dumps(folder)).open("a").read() == expected[0]


def test_an_open_folder_gives_only_what_its_list_names(sealed, key):
    folder = wc.open_folder(sealed, key)
    for name in ("missing", "../key", "/a", "warpcipher.list"):
        with pytest.raises(FileNotFoundError, match="list has no such file"):
            folder.open(name)
    with pytest.raises(IsADirectoryError):
        folder.open("sub")
    (sealed / "warpcipher.list").unlink()
    os.replace(sealed / "b", sealed / "a")
    os.truncate(sealed / "sub/long", 56 + 16400)
    for name, said in {"a": "not the file", "b": "is missing", "sub/long": "cut short"}.items():
        with pytest.raises(wc.AuthenticationError, match=said):
            folder.open(name)
    with pytest.raises(wc.AuthenticationError, match="list is missing"):
        wc.open_folder(sealed, key)


def test_a_file_that_does_not_open_leaves_no_reader_to_be_closed(sealed, key):
    code = "import warpcipher as wc; wc.open_folder('sealed', wc.Key.load('key')).open('missing')"
    said = subprocess.run([sys.executable, "-X", "dev", "-c", code], capture_output=True, check=False).stderr
    assert said.count(b"Traceback") == 1
    assert b"list has no such file" in said


def test_a_new_folder_keeps_no_finished_writer(key):
    with wc.new_folder("sealed", key) as folder:
        with folder.open("a") as file:
            file.write(bytes(100_000))
        file = weakref.ref(file)
        assert file() is None


def test_a_model_of_many_shards_takes_one_call_each_way():
    provider, shards = Provider(), {f"t{number}": f"{number}.safetensors" for number in range(3)}
    with wc.new_folder("sealed", provider) as folder:
        for tensor, name in shards.items():
            with folder.open(name) as file:
                safetensors.save_file({tensor: np.ones(2)}, file, provider)
        with folder.open("model.safetensors.index.json") as file:
            file.write(json.dumps({"weight_map": shards}).encode())
    assert safetensors.load_file("sealed", provider, "np").keys() == shards.keys()
    assert provider.calls == ["wrap", "unwrap"]


def test_a_new_folder_appears_only_when_its_block_ends(key):
    def write(number):
        with folder.open(f"shards/{number}.bin") as file:
            file.write(np.full(9000 * number, number))

    with wc.new_folder("sealed", key, context=b"c") as folder, ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
        folder.write_readable("config.json", b"{}")
        folder.open("dropped/file").abort()
        assert not os.path.exists("sealed")
    assert sorted(os.listdir()) == ["key", "sealed"]
    assert Path("sealed/config.json").read_bytes() == b"{}"
    wc.unseal_folder("sealed", "back", key, context=b"c")
    assert Path("back/shards/7.bin").read_bytes() == np.full(63000, 7).tobytes()
    with pytest.raises(wc.InvalidArgument, match="inside the folder's `with`"):
        folder.open("late")


@pytest.mark.parametrize(
    ("act", "error", "said"),
    [
        (lambda folder: 1 / 0, ZeroDivisionError, "zero"),
        (lambda folder: folder.open("b").write(b"x"), wc.Error, "sealed/b was still open"),
        (lambda folder: sys.exit(0), wc.Error, "was discarded"),
        (lambda folder: folder.open("a"), FileExistsError, "written once"),
        (lambda folder: [folder.open("b"), folder.open("b")], FileExistsError, "written once"),
        (lambda folder: folder.open("a/b"), OSError, "sealed/a/b"),
        *(
            (lambda folder, name=name: folder.open(name), wc.InvalidArgument, "cannot name a file")
            for name in ("", "../x", "/x", "x/./y", "x/", "x\0", "warpcipher.list", "warpcipher.list.spare/x")
        ),
    ],
)
def test_a_new_folder_that_fails_leaves_nothing(key, act, error, said):
    with pytest.raises(error, match=said), wc.new_folder("sealed", key) as folder:  # noqa: PT012
        folder.write_readable("a", b"")
        act(folder)
    assert os.listdir() == ["key"]


@pytest.mark.parametrize("is_reported", [True, False])
def test_other_processes_write_members_of_one_folder(key, is_reported):
    def write():
        with wc.new_folder("sealed", key) as folder:
            rank = pickle.loads(pickle.dumps(folder._members))
            with rank.open("rank/1") as file:
                file.write(b"one")
            folder._adopt(pickle.loads(pickle.dumps(rank.finish())) if is_reported else [])

    if is_reported:
        write()
        assert read("sealed/rank/1", key) == b"one"
    else:
        with pytest.raises(wc.Error, match="rank/1 was written by a process that did not report it"):
            write()


def test_a_readable_file_is_checked_before_any_of_it_is_used(plain, key):
    wc.seal_folder(plain, "sealed", key, readable=["long"])
    expected = (plain / "sub/long").read_bytes()
    assert Path("sealed/sub/long").read_bytes() == read("sealed/sub/long", key) == expected
    file = wc.open_folder("sealed", key).open("sub/long")
    flip("sealed/sub/long", -1)
    assert file.read() == expected
    for use in (
        lambda: read("sealed/sub/long", key),
        lambda: wc.verify_folder("sealed", key),
        lambda: wc.unseal_folder("sealed", "back", key),
    ):
        with pytest.raises(wc.AuthenticationError, match="sub/long is not the file"):
            use()


@pytest.mark.parametrize("size", [3, 99_999])
def test_members_go_to_the_savers_and_loaders(key, size):
    tensors = {"a": np.arange(size), "b": np.ones(5, np.uint8)}
    index = {"weight_map": dict.fromkeys(tensors, "0.safetensors")}
    with wc.new_folder("sealed", key) as folder, folder.open("0.safetensors") as file:
        safetensors.save_file(tensors, file, key)
        folder.write_readable("model.safetensors.index.json", json.dumps(index).encode())
    folder = wc.open_folder("sealed", key)
    for source in ("sealed", "sealed/0.safetensors", folder, folder.open("0.safetensors")):
        loaded = safetensors.load_file(source, key, "np")
        assert {name: loaded[name].tolist() for name in loaded} == {"a": list(range(size)), "b": [1] * 5}
    os.unlink("sealed/warpcipher.list")
    with pytest.raises(wc.AuthenticationError, match="no list was found"):
        safetensors.load_file("sealed/0.safetensors", key, "np")
    os.unlink("sealed/0.safetensors")
    safetensors.save_file(tensors, "sealed/0.safetensors", key)
    with pytest.raises(wc.AuthenticationError, match="not the file"):
        safetensors.load_file(folder, key, "np")
