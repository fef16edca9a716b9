"""Times, owners, attributes, hard links and holes, against GNU tar. Choosing entries, and `ls`."""

import errno
import json
import os
import stat
import subprocess
import venv
import warnings
from pathlib import Path

import pytest

import warpcipher as wc
from support.commands import warpcipher
from support.trees import flip, full_snapshot, snapshot

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def setfacl(*words):
    subprocess.run(["setfacl", *map(str, words)], check=True)


def through_tar(folder):
    options = "--xattrs --xattrs-include='*' --acls --sparse --numeric-owner --format=posix"
    os.mkdir("tarred")
    subprocess.run(f"tar c {options} -C {folder} . | tar xp {options} -C tarred", shell=True, check=True)
    return full_snapshot("tarred")


@pytest.fixture
def rich(plain):
    (plain / "secret").write_bytes(b"secret")
    (plain / "secret").chmod(0o600)
    setfacl("-m", f"u:{NOBODY}:rw", plain / "secret")
    setfacl("-m", f"g:{NOBODY}:rx,d:u:{NOBODY}:rwx", plain / "sub")
    os.setxattr(plain / "a", b"user.\xff", b"\0value")
    os.setxattr(plain, "user.top", b"")
    os.link(plain / "a", plain / "sub/empty/a-again")
    for name, data_at in {"sparse": [1 << 20], "sparse-end": [0, 3 << 20], "hole": []}.items():
        with open(plain / name, "wb") as file:
            for offset in data_at:
                file.seek(offset)
                file.write(b"data" * 3000)
            file.truncate(4 << 20 if name != "sparse" else None)
    for name, target in {"out": "/nowhere/at/all", "up": "../key", "loop": "loop", "by": "out/x"}.items():
        (plain / name).symlink_to(target)
    for number, path in enumerate([plain, *plain.rglob("*")]):
        os.utime(path, ns=(0, (number - 2) * 10**17 + 123_456_789), follow_symlinks=False)
    return plain


@pytest.mark.parametrize("target_exists", [False, True])
def test_a_folder_comes_back_as_it_does_through_tar(rich, key, target_exists):
    if os.geteuid() == 0:
        for name in ("", "b", "sub", "out"):
            os.chown(rich / name, 12, 34, follow_symlinks=False)
    os.mkdir("home")
    setfacl("-m", "d:u:56:rwx", "home")  # which nothing may inherit
    if target_exists:
        os.mkdir("home/back")
    wc.seal_folder(rich, "sealed", key, keep_links=True)
    assert not any(os.path.lexists(f"sealed/{name}") for name in ("out", "up", "loop", "by"))
    wc.verify_folder("sealed", key)
    wc.unseal_folder("sealed", "home/back", key)
    assert full_snapshot("home/back") == full_snapshot(rich) == through_tar(rich)


def test_a_virtual_environment_comes_back_as_it_does_through_tar():
    venv.create("venv", symlinks=True)
    assert "--keep-links" in warpcipher("seal", "-rk", "key", "-o", "sealed", "venv", status=2).stderr
    warpcipher("seal", "-rk", "key", "--no-sync", "--keep-links", "-o", "sealed", "venv")
    assert warpcipher("unseal", "-rk", "key", "--no-sync", "-o", "back", "sealed").stderr == ""
    assert full_snapshot("back") == through_tar("venv")
    subprocess.run(["back/bin/python", "-c", ""], check=True)


@as_root
def test_privileges_are_restored_only_on_request(plain, key):
    (plain / "a").chmod(0o6755)
    os.setxattr(plain / "b", "trusted.x", b"y")
    wc.seal_folder(plain, "sealed", key)
    said = warpcipher("unseal", "-rk", "key", "--no-sync", "-o", "back", "sealed").stderr
    assert "a set-ID bit of back/a was not restored" in said
    assert "a privileged attribute of back/b was not restored" in said
    assert (stat.S_IMODE(os.stat("back/a").st_mode), os.listxattr("back/b")) == (0o755, [])
    wc.unseal_folder("sealed", "all", key, privileged=True)
    assert full_snapshot("all") == full_snapshot(plain)


@as_root
def test_another_user_is_told_what_was_not_set_and_gives_nobody_more_access(rich, key, here):
    (rich / "b").chmod(0o660)
    (rich / "a").chmod(0o4755)
    setfacl("-m", "u:56:r", rich / "read-only")
    wc.seal_folder(rich, "sealed", key, keep_links=True)
    wc.unseal_folder("sealed", "warm", key, privileged=True)  # so that every module is loaded
    here.chmod(0o777)
    if (child := os.fork()) == 0:
        try:
            os.chroot(".")  # since the folders above are closed to that user
            os.setgid(NOBODY), os.setuid(NOBODY)
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always")
                wc.unseal_folder("sealed", "back", key, privileged=True)
            Path("said").write_text("\n".join(str(warning.message) for warning in said))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    said = [line.partition(" was not")[0] for line in Path("said").read_text().splitlines()]
    assert said == [
        "a set-ID bit of back/a",
        "the group of back and 20 more",
        "the owner of back and 20 more",
    ]
    modes = {name: stat.S_IMODE(os.stat(f"back/{name}").st_mode) for name in ("a", "b", "read-only")}
    assert modes == {"a": 0o755, "b": 0o600, "read-only": 0o555}


def refuse(*_, **__):
    raise OSError(errno.ENOTSUP, "Operation not supported")


def test_a_file_system_with_no_acls_or_hard_links_is_reported(rich, key, monkeypatch):
    wc.seal_folder(rich, "sealed", key, keep_links=True)
    monkeypatch.setattr("warpcipher._folders.creation.open_unnamed", lambda *_: None)
    monkeypatch.setattr(os, "setxattr", refuse)
    monkeypatch.setattr(os, "link", refuse)
    with pytest.warns(RuntimeWarning) as said:
        wc.unseal_folder("sealed", "back", key)
    assert [str(each.message).partition(" of ")[0] for each in said] == [
        "a hard link",
        "an ACL",
        "an extended attribute",
    ]
    assert stat.S_IMODE(os.stat("back/secret").st_mode) == 0o600
    assert Path("back/sub/empty/a-again").read_bytes() == (rich / "a").read_bytes()


CHANGES = [
    lambda plain: (plain / "a").chmod(0o600),
    lambda plain: (plain / "sub").chmod(0o700),
    lambda plain: setfacl("-m", "u:56:r", plain / "sub/long"),
    lambda plain: os.setxattr(plain / "sub", "user.x", b"y"),
    lambda plain: os.utime(plain / "b", (1, 1)),
    lambda plain: ((plain / "b").rename("b"), os.link(plain / "a", plain / "b")),
]


@pytest.mark.parametrize("change", CHANGES)
def test_metadata_that_changes_during_a_run_is_taken_in_or_stops_it(plain, key, change):
    changes = [change]

    def progress(done, total):
        if done == total and changes and any(Path().glob("*-partial/journal")):
            changes.pop()(plain)

    try:
        wc.seal_folder(plain, "sealed", key, progress=progress)
    except OSError as error:
        assert error.errno == errno.EBUSY  # noqa: PT017 (either outcome is right)
        wc.seal_folder(plain, "sealed", key)
    assert not changes
    wc.unseal_folder("sealed", "back", key)
    assert full_snapshot("back") == full_snapshot(plain)


@pytest.mark.parametrize(
    ("globs", "left_out"),
    [
        (["c*"], {"sub/chunk", "read-only/c"}),
        ("read-only/", {"read-only", "read-only/c"}),
        (["./a", "/b", "/chunk"], {"a", "b"}),
        (["plain/a", "plain/chunk"], {"a"}),
        (["sub/l*"], {"sub/link", "sub/long"}),
        (["**/a", "*/c"], {"a", "read-only/c"}),
    ],
)
def test_excluded_entries_are_left_out(plain, key, globs, left_out):
    wc.seal_folder("plain", "sealed", key, exclude=globs)
    wc.unseal_folder("sealed", "back", key)
    assert snapshot(plain).keys() - snapshot("back").keys() == left_out


def test_only_some_paths_are_rescued_from_a_damaged_folder(rich, key):
    wc.seal_folder(rich, "sealed", key, keep_links=True)
    flip("sealed/sub/long", -1)
    os.rename("sealed/b", "sealed/added")
    options = ("unseal", "-rk", "key", "--no-sync", "-o", "back", "--only")
    assert "has no 'sub/nope'" in warpcipher(*options, "sub/nope", "sealed", status=2).stderr
    assert "sub/long is damaged" in warpcipher(*options, "sub", "sealed", status=1).stderr
    warpcipher(*options, "./sub/empty/", "--only", "out", "read-only/c", "sealed")
    names = ["", "out", "read-only", "read-only/c", "sub", "sub/empty", "sub/empty/a-again"]
    assert snapshot("back") == {name: snapshot(rich)[name] for name in names}


def test_ls_shows_the_list_and_reads_no_member(rich, key, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    os.utime(rich / "b", (0, 86400))
    warpcipher("seal", "-rk", "key", "--no-sync", "--keep-links", "--readable", "b", "-o", "sealed", rich)
    os.unlink("sealed/a")
    lines = [
        " ".join(line.split())
        for line in warpcipher("ls", "-k", "key", "sealed").stdout.decode().splitlines()
    ]
    assert f"-r-------- {os.geteuid()}/{os.getegid()} 1000 1970-01-02 00:00 b (readable)" in lines
    for ending in (" out -> /nowhere/at/all", " sub/", r" odd \n\xff\x1b name"):
        assert any(line.endswith(ending) for line in lines)
    entries = json.loads(warpcipher("ls", "-k", "key", "--json", "sealed").stdout)["entries"]
    assert {entry["path"] for entry in entries} == snapshot(rich).keys() - {""}
    assert len(entries) == len(lines)


def test_a_sealed_file_is_not_taken_for_a_folder(here, key):
    Path("sealed").write_bytes(wc.seal(b"text", key))
    assert (
        "sealed: Not a folder. Name a sealed folder"
        in warpcipher("ls", "-k", "key", "sealed", status=3).stderr
    )
    with pytest.raises(NotADirectoryError, match="one sealed file has no list"):
        wc.open_folder("sealed", key)
