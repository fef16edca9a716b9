"""Folders and clusters on a shim that acts as FUSE, old kernels and NFS do. Here syncfs does nothing."""

import errno
import fcntl
import os
import re
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

import warpcipher as wc
from support.native import GOLDEN
from warpcipher._folders import journal, syncing
from warpcipher._folders.syncing import _syncfs
from warpcipher.cli import _run


@pytest.fixture(params=["seal -r", "unseal -r", "pg encrypt", "pg decrypt"])
def command(request, plain, key):
    """Runs it into `out`, and gives its status."""
    wc.seal_folder(plain, "sealed", key)
    assert _run(["pg", "decrypt", "-qk", "key", str(GOLDEN / "pg-v1"), "data"]) == 0
    arguments = {
        "seal -r": ["-o", "out", "plain"],
        "unseal -r": ["-o", "out", "sealed"],
        "pg encrypt": ["data", "out"],
        "pg decrypt": [str(GOLDEN / "pg-v1"), "out"],
    }[request.param]
    return lambda *more: _run([*request.param.split(), "-qk", "key", *more, *arguments])


@pytest.fixture
def synced(monkeypatch):
    """The inodes that fsync was given, before `out` appeared and after."""
    inodes = SimpleNamespace(before=set(), after=set())

    def fsync(descriptor):
        (inodes.after if os.path.exists("out") else inodes.before).add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    return inodes


def inodes_in(folder, test=os.path.exists):
    return {path.stat().st_ino for path in [Path(folder), *Path(folder).rglob("*")] if test(path)}


def test_all_is_synced_before_the_rename_and_the_rename_after_it(command, synced):
    synced.before.clear()
    assert command() == 0
    assert inodes_in("out") <= synced.before
    assert os.stat(".").st_ino in synced.after


@pytest.mark.parametrize(("error", "status"), [(errno.ENOSYS, 0), (errno.EPERM, 0), (errno.EIO, 3)])
def test_a_system_without_syncfs_is_no_fault_but_a_failed_write_is(
    command, synced, monkeypatch, error, status
):
    libc = SimpleNamespace(syncfs=lambda _descriptor: -1)
    monkeypatch.setattr(
        "warpcipher._libc.ctypes", SimpleNamespace(CDLL=lambda *_, **__: libc, get_errno=lambda: error)
    )
    monkeypatch.setattr(syncing, "_syncfs", _syncfs)
    assert command() == status
    assert not os.path.exists("out") if status else inodes_in("out") <= synced.before


def test_no_sync_waits_for_nothing(command, synced, syncs):
    syncs.clear()
    synced.before.clear()
    assert command("--no-sync") == 0
    assert [*syncs, *synced.before, *synced.after] == []


@pytest.mark.parametrize(("call", "options"), [("fsync", []), ("close", ["--no-sync"])])
def test_a_write_that_fails_late_publishes_nothing(command, monkeypatch, capfd, call, options):
    real = getattr(os, call)

    def fail(descriptor):
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        is_written = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_WRONLY
        real(descriptor)
        if is_file and (is_written or call == "fsync"):
            raise OSError(errno.EDQUOT, "Over quota")

    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        assert command(*options) == 3
    assert re.search("out.*: Over quota", capfd.readouterr().err)
    assert not any(Path().glob("out*"))


def test_files_that_the_journal_calls_synced_are(plain, key, synced, monkeypatch):
    def stop(*_):
        if any(Path().glob("*-partial/journal")):
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "_SYNC_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        wc.seal_folder(plain, "out", key, progress=stop)
    assert inodes_in(next(Path().glob("*-partial/tree-*")), os.path.isfile) == synced.before


def test_a_worker_syncs_its_own_files(plain, key, synced, monkeypatch):
    by_workers = set()

    def on_workers(work, groups, _client):
        outcomes = list(map(work, groups))
        by_workers.update(synced.before)
        yield from outcomes

    monkeypatch.setattr("warpcipher._folders.filling.on_workers", on_workers)
    wc.seal_folder(plain, "out", key, client=SimpleNamespace(submit=None, loop=None))
    assert inodes_in("out", os.path.isfile) - by_workers == {os.stat("out/warpcipher.list").st_ino}


def test_a_file_that_its_owner_cannot_read_is_synced(plain, key, synced, monkeypatch):
    real = os.open

    def open_without_privilege(path, flags, *mode, **options):
        if flags == os.O_RDONLY and not os.stat(path).st_mode & stat.S_IRUSR:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, flags, *mode, **options)

    wc.seal_folder(plain, "sealed", key)
    monkeypatch.setattr("warpcipher._folders.copier.restore", lambda *_: 0o200)
    monkeypatch.setattr(os, "open", open_without_privilege)
    wc.unseal_folder("sealed", "out", key)
    assert os.stat("out/a").st_mode & 0o777 == 0o200
    assert os.stat("out/a").st_ino in synced.before
