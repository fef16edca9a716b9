"""A folder's list and a cluster's manifest. The fuzzed bytes are sealed, so that they are believed."""

import contextlib
import os
import shutil
import warnings
from pathlib import Path

import warpcipher as wc
from support.native import ROOT
from support.trees import read_list, seal_list
from warpcipher._folders.listing import FOLDER, LINK, OUTSIDE_LINK, Entry, Metadata
from warpcipher._folders.run import FolderRun
from warpcipher._postgres.cluster import ClusterCopy
from warpcipher._sealed.engine import Options

GOLDEN = ROOT / "tests/golden"
KEY = wc.Key.load(GOLDEN / "key-256.key")
CONTEXT = b"warpcipher/list/v1\0"
LINKS = [
    *(Entry(path, FOLDER, 0o700) for path in (b"", b"a", b"a/b")),
    Entry(b"a/b/up", LINK, 0o777, 0, b"../.."),
    Entry(b"c", LINK, 0o777, 0, b"a/b/up/a/../x"),
    Entry(b"d", OUTSIDE_LINK, 0o777, 0, b"../..", Metadata(-1, 2, 3)),
    Entry(b"e", FOLDER, 0o2500, 0, b"", Metadata(10**18, 1, 1, 0, ((b"user.a", b"b"),), ((0, 9),))),
]
TABLESPACES = [
    *(Entry(path, FOLDER, 0o700) for path in (b"", b"pg_tblspc", b"pg_tblspc/1/a")),
    *(Entry(b"pg_tblspc/%d" % n, b"t", 0o700, 0, b"/%d" % n) for n in (1, 2)),
]


def seeds():
    """The first byte chooses the files that lie beside the list: none, a cluster's, or a folder's."""
    shutil.copytree(GOLDEN / "pg-v1", "1")
    os.mkdir("0")
    _, profile = read_list("1", KEY)
    for sealed in (seal_list(LINKS, KEY), seal_list(TABLESPACES, KEY, profile)):
        yield b"\0" + wc.unseal(sealed, KEY, context=CONTEXT)
    yield b"\1" + wc.unseal(Path("1/warpcipher.list").read_bytes(), KEY, context=CONTEXT)
    os.mkdir("plain")
    Path("plain/a").write_bytes(b"data")
    Path("plain/b").write_bytes(b"clear")
    os.truncate("plain/a", 20_000)
    os.link("plain/a", "plain/c")
    os.setxattr("plain/b", "user.a", b"b")
    FolderRun("plain", Options(KEY, b"", "cpu", 1), None, None, sync=False).seal("2", readable="b")
    yield b"\2" + wc.unseal(Path("2/warpcipher.list").read_bytes(), KEY, context=CONTEXT)


def check(data):
    source = str(sum(data[:1]) % 3)
    Path(source, "warpcipher.list").write_bytes(wc.seal(data[1:], KEY, context=CONTEXT, device="cpu"))
    try:
        entries, profile = read_list(source, KEY)
    except wc.InvalidArgument:
        return
    # Deep enough that a name which climbed would still be in this folder, and be seen.
    os.makedirs(home := os.path.abspath("pen/1/2/3/4/5/6/7/8"))
    spaces = [entry.detail for entry in entries.values() if entry.kind == b"t"]
    mapping = {old: os.fsencode(f"{home}/space-{n}") for n, old in enumerate(spaces)}
    made = set()
    with contextlib.suppress(wc.Error, OSError), warnings.catch_warnings(action="ignore"):
        if profile:
            ClusterCopy(KEY, None, "cpu", 1, sync=False).decrypt(
                source.encode(), f"{home}/out".encode(), mapping
            )
        else:
            FolderRun(source, Options(KEY, b"", "cpu", 1), None, None, sync=False).unseal(f"{home}/out")
        made = {"out", *(os.path.basename(os.fsdecode(new)) for new in mapping.values())}
    assert set(os.listdir(home)) == made
    assert all(len(os.listdir(above)) == 1 for above in Path(home).parents[:8])
    for path, entry in entries.items() if made else ():
        if entry.kind == LINK:
            leads_to = Path(os.fsdecode(os.path.realpath(os.path.join(f"{home}/out".encode(), path))))
            assert leads_to.is_relative_to(os.path.realpath(f"{home}/out"))
    remove("pen")


def remove(folder):
    """Whatever modes the list gave."""
    os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        (remove if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
    os.rmdir(folder)
