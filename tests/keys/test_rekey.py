"""rekey and inspect, on files."""

import errno
import json
import os
import stat
import subprocess
from pathlib import Path

import fsspec
import pytest

import warpcipher as wc
from support.commands import warpcipher
from support.keys import Provider, split
from support.oracle import CHUNK, flip

DATA = os.urandom(200 * CHUNK + 5)
NEW = wc.Key.from_bytes(bytes(32))


def write(key, data=DATA, **options):
    with wc.open("file", "wb", key, **options) as file:
        file.write(data)
    return Path("file").read_bytes()


def read(key, path="file", **options):
    return wc.unseal(Path(path).read_bytes(), key, **options)


@pytest.mark.skipif(not hasattr(os, "copy_file_range"), reason="this Python has no copy_file_range")
@pytest.mark.parametrize("size", [0, 4000, len(DATA)])
@pytest.mark.parametrize("kernel_copies", [True, False])
def test_a_wrapped_file_keeps_its_chunks_and_no_old_slot(here, key, size, kernel_copies, monkeypatch):
    offsets = []

    def copy_file_range(source, target, count, start, to, real=os.copy_file_range):
        offsets.append((start, to))
        if not kernel_copies:
            raise OSError(errno.EXDEV, "")
        return real(source, target, count, start, to)

    monkeypatch.setattr(os, "copy_file_range", copy_file_range)
    before, provider = write([key], DATA[:size], context=b"c"), Provider()
    wc.rekey("file", key, [provider, NEW], context=b"c")
    assert split(Path("file").read_bytes())[1] == split(before)[1]
    assert provider.calls == ["wrap", "unwrap"]
    assert read(provider, context=b"c") == read(NEW, context=b"c") == DATA[:size]
    with pytest.raises(wc.AuthenticationError, match="It opens with: provider safe, key"):
        read(key, context=b"c")
    assert size < CHUNK or [offset % 4096 for offset in offsets[0]] == [0, 0]  # or no extent is shared


def test_a_wrapped_file_is_rekeyed_by_a_python_with_no_copy_file_range(here, key, monkeypatch):
    monkeypatch.delattr(os, "copy_file_range", raising=False)
    write([key])
    wc.rekey("file", key, [NEW])
    assert read(NEW) == DATA


@pytest.mark.parametrize(
    ("wrapped", "new", "reencrypt", "kind"),
    [
        (False, NEW, False, "unmarked"),
        (False, [NEW], False, "wrapped"),
        (True, NEW, True, "unmarked"),
        (True, [NEW], True, "wrapped"),
    ],
)
def test_all_else_is_encrypted_again(here, key, wrapped, new, reencrypt, kind):
    before = write([key] if wrapped else key)
    for _ in range(2):  # as after a kill that came once the file was replaced
        wc.rekey("file", key, new, reencrypt=reencrypt)
        assert (read(NEW), wc.inspect("file").format) == (DATA, kind)
    assert Path("file").read_bytes()[-100:] != before[-100:]


def test_a_second_run_to_public_keys_succeeds_unless_it_should_reencrypt(here, key):
    identity = wc.Identity.generate()
    write([key])
    for _ in range(2):
        wc.rekey("file", key, identity.recipient)
    with pytest.raises(wc.InvalidArgument, match="give one of their identities"):
        wc.rekey("file", key, identity.recipient, reencrypt=True)
    assert read(identity) == DATA


class WriteOnly(Provider):
    def unwrap(self, wrapped, binding):
        raise PermissionError("no decrypt")


class Forgetful(Provider):
    def unwrap(self, wrapped, binding):
        return bytes(32)


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("bad", [WriteOnly(), Forgetful()])
def test_each_new_key_must_open_before_anything_is_replaced(here, key, wrapped, bad):
    before = write([key] if wrapped else key)
    with pytest.raises(wc.Error, match="the new provider safe seals but does not open"):
        wc.rekey("file", key, [NEW, bad])
    assert (Path("file").read_bytes(), sorted(os.listdir())) == (before, ["file", "key"])


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_wrong_key_a_wrong_context_or_a_cut_changes_nothing(here, key, wrapped):
    whole = write([key] if wrapped else key)
    for content, old, context in [
        (whole, wc.Key.generate(), b""),
        (whole, key, b"x"),
        (whole[:-1], key, b""),
    ]:
        Path("file").write_bytes(content)
        with pytest.raises(wc.AuthenticationError):
            wc.rekey("file", old, NEW, context=context)
        assert Path("file").read_bytes() == content


def test_damage_is_never_sealed_again(here, key):
    Path("file").write_bytes(damaged := flip(write(key), 150 * CHUNK))
    with pytest.raises(wc.AuthenticationError, match="damaged at chunk 149"):
        wc.rekey("file", key, NEW)
    assert Path("file").read_bytes() == damaged


def test_it_keeps_the_mode_and_follows_a_link(here, key):
    write([key])
    os.chmod("file", 0o664)
    os.symlink("file", "link")
    wc.rekey("link", key, NEW)
    assert (os.readlink("link"), stat.S_IMODE(os.stat("file").st_mode), read(NEW)) == ("file", 0o664, DATA)


def test_it_takes_no_acl_from_the_folder(here, key):
    write([key])
    subprocess.run(["setfacl", "-d", "-m", "u:56:rw", "."], check=True)
    before = subprocess.check_output(["getfacl", "file"])
    wc.rekey("file", key, NEW)
    assert subprocess.check_output(["getfacl", "file"]) == before


def test_a_file_that_is_replaced_meanwhile_is_left(here, key):
    def replace(_done, _total):
        Path("newer").write_bytes(b"newer")
        os.replace("newer", "file")

    write([key])
    with pytest.raises(OSError, match="changed while"):
        wc.rekey("file", key, NEW, progress=replace)
    assert Path("file").read_bytes() == b"newer"


def test_out_leaves_the_source_and_is_never_a_key(here, key):
    before, identity = write([key]), wc.Identity.generate()
    identity.save("identity")
    for out in ("key", "identity", "file"):
        with pytest.raises(wc.InvalidArgument, match="would be lost"):
            wc.rekey("file", key, identity, out=out)
    wc.rekey("file", key, identity, out="copy")
    assert (Path("file").read_bytes(), read(identity, "copy")) == (before, DATA)


def test_an_object_is_rekeyed_where_it_lies(here, key):
    url, store = f"memory://{here.name}/file", fsspec.filesystem("memory")
    store.pipe(url, write([key]))
    wc.rekey(url, key, Provider())
    assert wc.inspect(url).slots == (("provider", "safe"),)
    assert wc.unseal(store.cat(url), Provider()) == DATA


def test_the_commands(here, key):
    public = warpcipher("keygen", "--identity", "-o", "identity").stderr
    Path("public").write_text(public)
    write(key)
    assert "name the new keys" in warpcipher("rekey", "-k", "key", "file", status=2).stderr
    warpcipher("rekey", "-k", "key", "--to", public.strip(), "--new-key", "key", "file")
    lines = warpcipher("inspect", "--json", "file", "key", "identity", "public").stdout.splitlines()
    file, of_key, of_identity, of_public = (json.loads(line)["slots"] for line in lines)
    assert (file, of_public) == (of_key + of_identity, of_identity)
    piped = warpcipher(
        "rekey",
        "-k",
        "identity",
        "--to",
        "public",
        "-o",
        "-",
        "-",
        input=write([key, wc.load_key("identity")]),
    )
    assert wc.unseal(piped.stdout, wc.load_key("identity")) == DATA
    shown = warpcipher("inspect", "-", input=piped.stdout).stdout.decode()
    assert shown == f"-: a wrapped file\n  age        {of_public[0]['id']}\n"


def test_inspect_names_what_it_can(here, key):
    golden = Path(__file__).parents[1] / "golden"
    Path("zip").write_bytes(b"PK\3\4" + bytes(100))
    paths = [golden / "passphrase-v1.sealed", golden / "key-256.sealed", golden / "folder-v1", "zip"]
    assert [wc.inspect(path)[:2] for path in paths] == [
        (kind, ()) for kind in ("passphrase", "unmarked", "unmarked", "foreign")
    ]
    with pytest.raises(wc.InvalidArgument, match="not a sealed folder"):
        wc.inspect(here)


def test_inspect_goes_on_after_a_bad_path(here):
    Path("cut").write_bytes(b"WARPWRAP")
    done = warpcipher("inspect", "missing", "key", "cut", status=1)
    assert (done.stdout.startswith(b"key: a file of keys"), len(done.stderr.splitlines())) == (True, 2)


def test_a_folders_file_is_rekeyed_only_with_its_folder(here, key):
    with wc.new_folder("folder", [key]):
        pass
    with pytest.raises(wc.InvalidArgument, match="Rekey that as a whole"):
        wc.rekey("folder/warpcipher.list", key, NEW)
