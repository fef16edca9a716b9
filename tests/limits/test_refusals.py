"""Input past each limit of docs/limits.md, in a process whose memory and CPU time are capped."""

import mmap
import os
import re
import resource
from pathlib import Path

import pytest

import warpcipher as wc
from support.commands import python
from support.keys import join
from support.native import ROOT
from support.trees import seal_list
from warpcipher import _core, hazmat
from warpcipher._folders.list_files import LIST_CONTEXT
from warpcipher._folders.listing import FOLDER, LINK, Entry
from warpcipher.cli import _main

SPARE_MEMORY, SPARE_SECONDS = 192 << 20, 10
KEY, SECRET = bytes(range(16)), wc.Key.from_bytes(bytes(range(32)))
ACCENTS = "a" + "\u0301" * 500_000 + "\u0316" * 500_000  # which would take Unicode's sort half an hour


def cap():
    """From here on. What a case has made and imported by then does not count."""
    held = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    seconds = int(sum(os.times()[:2])) + SPARE_SECONDS
    resource.setrlimit(resource.RLIMIT_DATA, (held + SPARE_MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


def unreadable(size):
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=0)


def huge(name, start=b""):
    Path(name).write_bytes(start)
    os.truncate(name, 1 << 36)
    return name


def call(function, *arguments, **options):
    cap()
    with pytest.raises(wc.InvalidArgument) as raised:
        function(*arguments, **options)
    print(raised.value)


def command(words, status=2):
    os.dup2(1, 2)
    cap()
    assert _main([*words.split(), "--threads", "1"]) == status


def table(text=None, status=2):
    import warpcipher.cli._tables.run  # noqa: F401

    if text is not None:
        Path("in").write_text(text)
    command("batch encrypt -a aes-128-gcm --keys keys.csv -o out in", status)


def row(message=b"", nonce=bytes(12), aad=b""):
    columns = [hazmat.Ragged([0, len(cell)], cell) for cell in (message, nonce, aad)]
    cap()
    (status,) = hazmat.Batch("aes-128-gcm", [KEY]).encrypt(*columns[:2], aad=columns[2]).status
    print(hazmat.Batch.Status(status).name)


def long_bound_value():
    import warpcipher.cli._tables.column_files  # noqa: F401

    Path("in").write_text(f"a,id\nx,{'y' * 65_532}\n")
    SECRET.save("table.key")
    command("columns encrypt -k table.key --names a --bind id -o out in")


def folder_list(*entries):
    os.mkdir("sealed")
    Path("sealed/warpcipher.list").write_bytes(seal_list([Entry(b"", FOLDER, 0o700), *entries], SECRET))
    call(wc.verify_folder, "sealed", SECRET)


def long_list():
    """Only its header and its last chunk are written."""
    header, chunks = SECRET._new_header(LIST_CONTEXT), 2**18 + 1
    nonce = (int.from_bytes(header.nonce) ^ chunks).to_bytes(12)
    os.mkdir("sealed")
    with open("sealed/warpcipher.list", "wb") as file:
        file.write(header.stored)
        file.seek(chunks * 16400, os.SEEK_CUR)
        file.write(hazmat.Aead(header.algorithm, header.file_key).encrypt(b"", nonce=nonce))
    call(wc.verify_folder, "sealed", SECRET)


def model(name):
    from warpcipher.safetensors import load_file

    call(load_file, name, SECRET, "np")


def last_chunk():
    cipher = _core.Cipher("aes-128-gcm", KEY, _core.CPU, 1, 0)
    call(
        cipher.run_on_buffers,
        _core.SEAL_CHUNKS,
        0,
        unreadable(1 << 30),
        None,
        bytes(12),
        b"",
        2**38 - 9,
        None,
    )


def costly_header():
    Path("sealed").write_bytes(b"WARPPASS\1\x15\x08\1" + bytes(200))
    command("unseal --passphrase-file key -o out sealed")


def core_batch():
    """Python could not hold this many."""
    return _core.batch.Batch("aes-128-cmac", _core.CPU, 1, 0)


def long_frame():
    from warpcipher import lorawan

    frames = [b"\x40" + bytes(16 << 20)]
    cap()
    print(lorawan.Sessions([0], [KEY], [KEY], threads=1).decrypt(frames)["status"][0])


def parquet_bomb():
    import pyarrow.parquet

    rows = pyarrow.table({"id": ["a"], "data": [bytes(SPARE_MEMORY)]})
    pyarrow.parquet.write_table(rows, "in", compression="zstd", use_dictionary=False, write_statistics=False)
    del rows
    table()


def large_ordered_dictionary():
    import pyarrow as pa

    from warpcipher import columns

    values = pa.DictionaryArray.from_arrays([0], [bytes([n]) * (1 << 20) for n in range(17)], ordered=True)
    call(columns.encrypt, pa.table({"a": values}), SECRET, names=["a"], threads=1)


def many_items():
    rows = wc.Rows(memoryview(unreadable(2**32 + 1)).cast("B", (2**32 + 1, 1)))
    call(wc.seal_many, rows, SECRET)


def long_header():
    Path("model").write_bytes(wc.seal((1 << 40).to_bytes(8, "little"), SECRET))
    model("model")


def doubling_links():
    for level in range(31):
        os.makedirs(f"levels/{level}")
    for level in range(30):
        for name in "ab":
            os.symlink(f"../{level + 1}", f"levels/{level}/{name}")
    command("seal -r -L -k key -o out levels/0")


def long_chain():
    """The others are within the limit, so each has to be followed to its end first."""
    links = [Entry(b"%02d" % n, LINK, 0, 0, b"%02d" % (n + 1) + b"/x" * 2000) for n in range(40)]
    folder_list(*links, Entry(b"last", LINK, 0, 0, b"00"))


SEARCH = f"search des --key {'?' * 16} --pair {'00' * 8}:{'11' * 8}"
# By the table's first column: what is then said, and the input.
CASES = {
    "sealed data": (r"at most 2\^38 chunks", last_chunk),
    "a GCM message": (
        r"at most 2\^36 - 32",
        lambda: call(hazmat.Aead("aes-128-gcm", KEY).encrypt, unreadable(2**36 - 31), nonce=bytes(12)),
    ),
    "a CCM message": (
        r"at most 2\^32 - 1",
        lambda: call(hazmat.Aead("aes-128-ccm", KEY).encrypt, unreadable(2**32), nonce=bytes(11)),
    ),
    "a page": (
        "512 to 1048576",
        lambda: command(f"pages encrypt -a aes-128-xts -k key --page-size {2**36} key"),
    ),
    "a key file": ("far too large", lambda: command("seal -k /dev/zero -o out key")),
    "a file of recipients": ("far too large", lambda: command("seal --to /dev/zero -o out key")),
    "a wrapped file's slots": (
        "over 256 slots",
        lambda: call(wc.unseal, join(b"[" + b'{"type":"age"},' * 60_000 + b"{}]", bytes(72)), SECRET),
    ),
    "a wrapped file's header": (
        "at most 1 MiB",
        lambda: call(wc.inspect, huge("sealed", b"WARPWRAP\1\0\0\0\xff\xff\xff\xff")),
    ),
    "a passphrase": ("at most 65,536", lambda: call(wc.Passphrase, ACCENTS)),
    "a passphrase file's first line": (
        "over 64 KiB",
        lambda: command("seal --passphrase-file /dev/zero -o out key"),
    ),
    "scrypt's N in a passphrase header": (r"Only N up to 2\^20", costly_header),
    "the items of `seal_many` or `unseal_many`": (r"at most 2\^32 items", many_items),
    "a batch's rows": (
        r"at most 2\^40 rows",
        lambda: call(core_batch().run, _core.TAG, 0, 2**40 + 1, [None] * 5, 0, 0, 0, 8, int, 0, None),
    ),
    "a batch's keys": (r"at most 2\^31 - 1 keys", lambda: call(core_batch().add_keys, 1, 2**31)),
    "a row's message": ("BAD_LENGTH", lambda: row(message=unreadable(1 << 36))),
    "a row's AAD or nonce": ("BAD_LENGTH", lambda: row(aad=unreadable(1 << 36))),
    "an encrypted column's name and bound value": ("over 64 KiB", long_bound_value),
    "a LoRaWAN frame": ("bad_length", long_frame),
    "an id in a table": ("1 bad_length", lambda: table(f"id,data\n{ACCENTS},00\n", status=1)),
    "a line of a table": ("longer than 16 MiB", lambda: huge("in", b"id,data\n" + b"a" * 300) and table()),
    "a Parquet row's text and bytes": ("more than 16 MiB", parquet_bomb),
    "the dictionaries that a table's encrypted columns record": (
        "too many categories",
        large_ordered_dictionary,
    ),
    "a table's columns, or a JSON line's keys": (
        "more than 1,000 keys",
        lambda: table('{"id":"a","data":""' + "".join(f',"{n}":0' for n in range(200_000)) + "}\n"),
    ),
    "nesting in a JSON line": ("more than 64 deep", lambda: table('{"id":' + "[" * (8 << 20) + "\n")),
    "a CSV header": ("more than 100,000 characters", lambda: table(f"id,data,{ACCENTS}\n")),
    "lines above a table's header": (
        "has no column",
        lambda: huge("in", (b"," * 99_999 + b"\n") * 101) and table(),
    ),
    "a safetensors header": ("the limit is 100,000,000", long_header),
    "a checkpoint's index of shards": (
        "at most 100,000,000",
        lambda: model(huge("m.safetensors.index.json")),
    ),
    "a folder's list": ("at most 4,294,967,296", long_list),
    "a path or a link in a folder's list": (
        "over 4,095 bytes",
        lambda: folder_list(Entry(b"x", LINK, 0, 0, b"./" * 32_000)),
    ),
    "links in a chain, in a folder": ("leads outside the folder: last", long_chain),
    "paths that reach one folder through links": ("more than 1,000 ways", doubling_links),
    "a search's checkpoint": (
        "not a whole checkpoint",
        lambda: command(f"{SEARCH} --checkpoint {huge('c')}"),
    ),
}


def test_every_limit_has_a_case():
    limits = (ROOT / "docs/limits.md").read_text().partition("\n## ")[0]
    assert re.findall(r"^\| (.*?) \|", limits, re.MULTILINE)[2:] == list(CASES)


@pytest.mark.parametrize("limit", CASES)
def test_input_past_a_limit_is_refused_within_the_caps(limit):
    said = python(f"from limits.test_refusals import CASES; CASES[{limit!r}][1]()")
    assert re.search(CASES[limit][0], said), said
