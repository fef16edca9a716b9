import base64
import csv
import datetime
import io
import json
import os
import pty
import resource
import stat
import subprocess
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM

from support.commands import COMMAND, warpcipher
from warpcipher import hazmat

KEYS = {"007": bytes(range(16)), "7": bytes(range(1, 17)), "=caf\xe9": bytes(range(2, 18))}
GCM = ["-a", "aes-128-gcm", "--keys", "keys.csv"]
IV = bytes(range(12))


@pytest.fixture(autouse=True)
def _key_table(here):
    rows = "".join(f" {name} ;{key.hex(' ').upper()}\r\n" for name, key in KEYS.items())
    Path("keys.csv").write_bytes(
        f"Fleet keys\r\n\r\nID;Key\r\n{rows}".replace("\xe9", "e\u0301").encode("utf-16")
    )


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout.decode())))


def sealed(name, data, aad=b""):
    return AESGCM(KEYS[name]).encrypt(IV, data, aad).hex()


def test_messages_go_through_every_format_and_agree_with_pyca(rng):
    plain = [
        {
            "id": rng.choice(list(KEYS)),
            "data": rng.randbytes(size),
            "aad": rng.randbytes(size % 3),
            "note": f"0{size}",
        }
        for size in range(200)
    ]
    pq.write_table(pa.Table.from_pylist(plain), "plain.parquet")
    warpcipher("batch", "encrypt", *GCM, "--encoding", "base64", "-o", "sealed.JSONL", "plain.parquet")
    encrypted = [json.loads(line) for line in Path("sealed.JSONL").read_bytes().splitlines()]
    for before, after in zip(plain, encrypted, strict=True):
        iv, data, aad = (base64.b64decode(after[name]) for name in ("iv", "data", "aad"))
        assert (len(iv), AESGCM(KEYS[after["id"]]).decrypt(iv, data, aad)) == (12, before["data"])
    assert len({row["iv"] for row in encrypted}) == 200

    done = warpcipher("batch", "decrypt", *GCM, "--encoding", "base64", "--format", "csv", "sealed.JSONL")
    assert done.stderr.startswith("warpcipher: 200 rows, and none failed.\n")
    again = ["--encoding", "base64", "--new-ivs", "-o", "again.parquet"]
    warpcipher("batch", "encrypt", *GCM, *again, input=done.stdout)
    warpcipher("batch", "decrypt", *GCM, "-o", "back", "again.parquet")
    back = pq.read_table("back")
    assert back.column_names == ["id", "data", "aad", "note", "iv", "status", "input_data"]
    assert back.drop_columns(["iv", "status", "input_data"]).to_pylist() == plain
    assert stat.S_IMODE(os.stat("back").st_mode) == 0o600


@pytest.mark.parametrize("algorithm", ["aes-128-ccm", "lea-128-ctr", "present-128-cbc"])
def test_other_modes_draw_ivs_for_empty_cells(algorithm):
    flags = ["--tag-size", 8] * algorithm.endswith("ccm")
    table = f"id,iv,data\n7,,{'ab' * 16}\n7,,{'ab' * 16}\n".encode()
    rows = rows_of(warpcipher("batch", "encrypt", "-a", algorithm, "--keys", "keys.csv", *flags, input=table))
    assert rows[0]["iv"] != rows[1]["iv"]
    iv, data = bytes.fromhex(rows[1]["iv"]), bytes.fromhex(rows[1]["data"])
    if flags:
        assert AESCCM(KEYS["7"], 8).decrypt(iv, data, None) == b"\xab" * 16
    else:
        assert hazmat.Cipher(algorithm, KEYS["7"]).decrypt(data, iv=iv) == b"\xab" * 16


def test_ctr_with_a_64_bit_block_needs_its_ivs():
    command = ["batch", "encrypt", "-a", "gift-64-ctr", "--keys", "keys.csv"]
    assert "random IVs would collide" in warpcipher(*command, input=b"id,data\n7,00\n", status=2).stderr
    done = warpcipher(*command, "--use-ivs", input=f"id,iv,data\n7,,00\n7,{'00' * 8},00\n".encode(), status=1)
    expected = hazmat.Cipher("gift-64-ctr", KEYS["7"]).encrypt(b"\0", iv=bytes(8)).hex()
    assert [(row["data"], row["status"]) for row in rows_of(done)] == [("", "bad_iv"), (expected, "ok")]


def test_a_table_with_ivs_is_encrypted_only_with_a_choice():
    table = f"id,iv,data\n7,,00\n7,{IV.hex()},78\n".encode()
    refused = warpcipher("batch", "encrypt", *GCM, input=table, status=2)
    assert ("line 3 of standard input has an IV" in refused.stderr, refused.stdout) == (True, b"")
    assert rows_of(warpcipher("batch", "encrypt", *GCM, "--use-ivs", input=table))[1]["data"] == sealed(
        "7", b"x"
    )
    row = rows_of(warpcipher("batch", "encrypt", *GCM, "--new-ivs", input=table))[1]
    assert row["iv"] != IV.hex()
    assert AESGCM(KEYS["7"]).decrypt(bytes.fromhex(row["iv"]), bytes.fromhex(row["data"]), None) == b"x"


def test_counters_that_overlap_under_one_key_fail_their_row():
    Path("twins.csv").write_text(f"id,key\na,{'11' * 16}\nalias,{'11' * 16}\nb,{'22' * 16}\n")
    rows = [("a", 1), ("b", 1), ("a", 2), ("alias", 1), ("a", 3)]
    table = "id,iv,data\n" + "".join(f"{name},{iv:032x},{'00' * 32}\n" for name, iv in rows)
    command = ["batch", "encrypt", "-a", "aes-128-ctr", "--keys", "twins.csv", "--use-ivs"]
    written = rows_of(warpcipher(*command, input=table.encode(), status=1))
    assert [row["status"] for row in written] == ["ok", "ok", "used_iv", "used_iv", "ok"]
    assert [len(row["data"]) for row in written] == [64, 64, 0, 0, 64]


def test_an_aad_that_would_not_be_authenticated_is_refused():
    command = ["batch", "encrypt", "-a", "aes-128-ctr", "--keys", "keys.csv"]
    done = warpcipher(*command, input=b"id,data,aad\n7,00,\n7,00,ff\n", status=2)
    assert "line 3 of standard input has an aad, which aes-128-ctr cannot authenticate" in done.stderr


def test_bad_rows_fail_alone_and_are_summed_up():
    good = {"id": "007", "iv": IV.hex(), "data": sealed("007", b"secret")}
    changes = [
        ("ok", {}),
        ("bad_tag", {"id": 7}),
        ("unknown_id", {"id": "07"}),
        ("bad_tag", {"aad": "00"}),
        ("bad_encoding", {"data": "xyz"}),
        ("bad_length", {"data": "00"}),
        ("bad_iv", {"iv": ""}),
        ("missing", {"data": None}),
        ("unknown_id", {"status": "unknown_id", "data": None}),  # from an earlier run
        ("ok", {}),
    ]
    Path("in").write_text("".join(json.dumps(good | change) + "\n" for _, change in changes))
    done = warpcipher("batch", "decrypt", *GCM, "--json", "-o", "out.jsonl", "in", status=1)
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["status"] for row in rows] == [status for status, _ in changes]
    assert [row["data"] for row in rows] == [b"secret".hex(), *[None] * 8, b"secret".hex()]
    given = [(good | change)["data"] for _, change in changes]
    assert [row.get("input_data") for row in rows] == [None, *given[1:-1], None]
    assert "8 of 10 rows failed" in done.stderr
    assert "2 bad_tag, first at line 2 of in" in done.stderr
    report = json.loads(done.stdout)
    assert (report["ok"], report["failures"]["bad_tag"]) == (2, {"rows": 2, "first": "line 2 of in"})


@pytest.mark.parametrize("word", ["active", "missing", "bad_tag", "ok"])
def test_a_status_column_of_the_users_own_is_kept(word):
    (row,) = rows_of(warpcipher("batch", "encrypt", *GCM, input=f"id,data,status\n7,00,{word}\n".encode()))
    assert (row["input_status"], row["status"], len(row["data"])) == (word, "ok", 34)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_failed_row_keeps_its_ciphertext_through_later_runs_and_never_its_plaintext(form):
    data = sealed("7", b"x")
    Path("0").write_text(f"id,iv,data\n7,{IV.hex()},{data}\nnew,{IV.hex()},{data}\n")
    for step, words in enumerate([["decrypt"], ["encrypt", "--new-ivs"], ["decrypt"]]):
        warpcipher("batch", *words, *GCM, "--format", form, "-o", step + 1, step, status=1)
    rows = (
        pq.read_table("3").to_pylist()
        if form == "parquet"
        else [*csv.DictReader(Path("3").read_text().split())]
    )
    assert list(rows[0]) == ["id", "iv", "data", "status", "input_data"]
    assert [(row["status"], row["input_data"] or None) for row in rows] == [
        ("ok", None),
        ("unknown_id", data),
    ]
    assert rows[1]["iv"] in (IV, IV.hex())
    done = warpcipher("batch", "encrypt", *GCM, input=b"id,data\nnew,5ec2e7\n7,5ec2e7z\n", status=1)
    assert b"5ec2e7" not in done.stdout


def test_a_failed_row_keeps_a_misspelt_iv_and_the_users_own_input_data():
    (row,) = rows_of(
        warpcipher("batch", "decrypt", *GCM, input=b"id,iv,data,input_data\n7,O1,ab,mine\n", status=1)
    )
    assert (row["iv"], row["input_data"], row["input_input_data"]) == ("O1", "ab", "mine")


def test_a_whole_number_is_the_same_id_in_every_format():
    lines = "".join(f'{{"id":{number},"data":"78"}}\n' for number in ("7", "7.0", "7.00", '"7.0"'))
    done = warpcipher("batch", "encrypt", *GCM, "--format", "csv", input=lines.encode(), status=1)
    assert [(row["id"], row["status"]) for row in rows_of(done)] == [
        *[("7", "ok")] * 3,
        ("7.0", "unknown_id"),
    ]
    Path("floats.csv").write_text(f"id,key\n7.0,{'11' * 16}\n")
    warpcipher("batch", "encrypt", "-a", "aes-128-gcm", "--keys", "floats.csv", input=lines.encode())


@pytest.mark.parametrize("cell", ["2024-01-15", "10:30", 1234, datetime.date(2024, 1, 15)])
def test_other_parquet_values_are_not_taken_for_hex(cell):
    pq.write_table(pa.table({"id": ["7"], "data": [cell]}), "in")
    assert "1 bad_encoding" in warpcipher("batch", "encrypt", *GCM, "-o", "out", "in", status=1).stderr


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_text_is_encrypted_as_utf8_and_comes_back(form):
    texts = ["2024-01-15", "", " =caf\xe9?,\n\U0001f600", "00"]
    lines = "".join(
        json.dumps({"id": "7", "iv": f"{n:024x}", "data": text}) + "\n" for n, text in enumerate(texts)
    )
    warpcipher(
        "batch",
        "encrypt",
        *GCM,
        "--data=text",
        "--use-ivs",
        "--format",
        form,
        "-o",
        "secret",
        input=lines.encode(),
    )
    as_bytes = rows_of(warpcipher("batch", "decrypt", *GCM, "--format", "csv", "secret"))
    assert [row["data"] for row in as_bytes] == [text.encode().hex() for text in texts]
    warpcipher("batch", "decrypt", *GCM, "--data=text", "-o", "back.parquet", "secret")
    assert pq.read_table("back.parquet")["data"].to_pylist() == texts


def test_what_is_not_text_fails_as_text():
    lines = b'{"id":"7","data":"\\ud800"}\n{"id":"7","data":12}\n{"id":"7","data":"\\\\ud800?"}\n'
    assert (
        "2 bad_encoding" in warpcipher("batch", "encrypt", *GCM, "--data=text", input=lines, status=1).stderr
    )
    data = sealed("7", b"\xff")
    done = warpcipher(
        "batch", "decrypt", *GCM, "--data=text", input=f"id,iv,data\n7,{IV.hex()},{data}\n".encode(), status=1
    )
    assert [(row["data"], row["status"], row["input_data"]) for row in rows_of(done)] == [
        ("", "bad_encoding", data)
    ]


@pytest.mark.parametrize(("line", "flags"), [("7,", []), ("new,", []), ("new,hello", ["--data=text"])])
def test_a_row_above_the_header_is_told_by_its_id_or_its_text(line, flags):
    done = warpcipher("batch", "encrypt", *GCM, *flags, input=f"{line}\nid,data\n7,00\n".encode(), status=2)
    assert "line 1 of standard input looks like a row" in done.stderr


def test_a_title_is_counted():
    done = warpcipher("batch", "encrypt", *GCM, input=b"Readings,\n,\nof site 4,\nid,data\n7,00\n")
    assert "Skipped 2 lines above the header" in done.stderr


@pytest.mark.parametrize(("flags", "mark", "count"), [([], "'", 2), (["--exact-csv"], "", 0)])
def test_formulas_and_base64_are_guarded_and_counted(flags, mark, count):
    table = b"id,data,aad,note,phone\n7,,+abc,=1+1,+44 20 7946 0958\n"
    done = warpcipher("batch", "encrypt", *GCM, "--encoding=base64", "--json", *flags, input=table)
    (row,) = rows_of(done)
    assert [row["aad"], row["note"], row["phone"]] == [f"{mark}+abc", f"{mark}=1+1", "+44 20 7946 0958"]
    by_chance = sum(row[name].startswith("'") for name in ("iv", "data"))
    assert json.loads(done.stderr)["guarded"] == count + by_chance
    warpcipher("batch", "decrypt", *GCM, "--encoding=base64", *flags, input=done.stdout)


def test_parquet_keeps_its_names_and_tells_pandas_what_changed():
    def described(name, kind):
        return {"name": name, "field_name": name, "pandas_type": "x", "numpy_type": kind, "metadata": None}

    pandas = {"index_columns": [], "columns": [described("Data", "string"), described("Status", "Int64")]}
    fields = [
        pa.field(name, kind, False)
        for name, kind in [("ID", "string"), ("Data", "string"), ("Status", "int64")]
    ]
    schema = pa.schema(fields, {"pandas": json.dumps(pandas)})
    pq.write_table(pa.table([["7", "new"], ["00", "00"], [2**53 + 1, 0]], schema), "in")
    warpcipher("batch", "encrypt", *GCM, "-o", "out", "in", status=1)
    written = pq.read_schema("out")
    assert written.names == ["ID", "Data", "input_status", "iv", "status"]
    assert [field.nullable for field in written] == [False, True, False, True, True]
    kinds = {column["field_name"]: column["numpy_type"] for column in written.pandas_metadata["columns"]}
    assert kinds == {"Data": "object", "input_status": "Int64"}


@pytest.mark.parametrize(
    ("option", "mebibytes"),
    [*(("-v", size) for size in (100, 180, 260, 360, 420, 1400)), *(("-d", size) for size in (40, 80, 200))],
)
def test_a_limit_on_address_space_gives_the_table_or_status_3(option, mebibytes):
    def limit():
        kind = resource.RLIMIT_AS if option == "-v" else resource.RLIMIT_DATA
        resource.setrlimit(kind, (mebibytes << 20,) * 2)

    words = [*COMMAND, "batch", "encrypt", *GCM, "--device=cpu", "--threads=2", "-o", "out.parquet"]
    done = subprocess.run(
        words, input=b"id,data\n" + b"7,00\n" * 100_000, capture_output=True, preexec_fn=limit, check=False
    )
    if done.returncode == 0 or mebibytes == 1400:
        assert pq.read_metadata("out.parquet").num_rows == 100_000
    else:
        assert (
            done.returncode,
            f"ulimit {option}".encode() in done.stderr,
            os.path.exists("out.parquet"),
        ) == (
            3,
            True,
            False,
        )


def test_a_late_status_of_the_users_own_does_not_stop_json_lines():
    lines = [{"id": "7", "data": "", "status": "ok", "note": "x" * (1 << 20)}] * 3
    lines.append({"id": "7", "data": "", "status": "low battery"})
    done = warpcipher("batch", "encrypt", *GCM, input="\n".join(map(json.dumps, lines)).encode())
    last = json.loads(done.stdout.splitlines()[-1])
    assert (last["input_status"], last["status"]) == ("low battery", "ok")


def test_a_failed_row_stays_failed_in_a_table_that_was_tidied():
    done = warpcipher("batch", "encrypt", *GCM, input=b"ID,Data,Status\n7,, bad_tag \n", status=1)
    assert rows_of(done) == [{"id": "7", "data": "", "status": "bad_tag", "iv": ""}]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,key\na,{0}\nb,{0}ab\n", "line 3 of bad.csv has a key of 17 bytes; it must have 16"),
        ("id,key\na,{0}x\n", "line 2 of bad.csv has a key that is absent or is not hex"),
        ("id,key\na,{0}\na,{0}\nb,{0}\nb,{1}\n", "line 4 of bad.csv has the id of line 5, and another key"),
        ("id,key\n,{0}\n", "line 2 of bad.csv has no id"),
        ("id,key\na,{0},more\n", "line 2 of bad.csv has 3 cells"),
        ("a,{0}\n", "has no column `id` or `key`"),
        ("id,key\n", "bad.csv has no rows"),
    ],
)
def test_a_bad_key_table_stops_the_command_and_shows_no_key(table, message):
    Path("bad.csv").write_text(table.format("c0de" * 8, "c0df" * 8))
    done = warpcipher("batch", "encrypt", *GCM[:2], "--keys", "bad.csv", input=b"id,data\na,00\n", status=2)
    assert message in done.stderr
    assert ("c0d" not in done.stderr, done.stdout) == (True, b"")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-a", "aes-128-cmac"], "not CMAC"),
        (["--padding", "pkcs7"], "Leave out --padding"),
        (["--charset", "none"], "there is no character set 'none'"),
        (["-o", "out.xlsx"], "a .xlsx file cannot be written"),
    ],
)
def test_options_that_cannot_work_are_refused(flags, message):
    others = GCM[2:] if "-a" in flags else GCM
    assert message in warpcipher("batch", "encrypt", *others, *flags, status=2).stderr


def test_an_error_leaves_no_output_and_loses_no_file():
    Path("in.csv").write_text("id,data\n7,00\n7\n")
    keys = Path("keys.csv").read_bytes()
    assert (
        "line 3 of in.csv"
        in warpcipher("batch", "encrypt", *GCM, "-o", "out.parquet", "in.csv", status=2).stderr
    )
    assert (
        "the key table" in warpcipher("batch", "encrypt", *GCM, "-fo", "keys.csv", "in.csv", status=2).stderr
    )
    assert (sorted(os.listdir()), Path("keys.csv").read_bytes()) == (["in.csv", "key", "keys.csv"], keys)


def test_the_longest_message_comes_back_and_a_longer_one_fails():
    data = "ab" * (1 << 20)
    done = warpcipher("batch", "encrypt", *GCM, input=f"id,data\n7,{data}\n7,{data}ab\n".encode(), status=1)
    assert "1 bad_length, first at line 3" in done.stderr
    back = warpcipher("batch", "decrypt", *GCM, input=done.stdout, status=1).stdout.decode()
    assert [line.split(",")[1::2] for line in back.splitlines()[1:]] == [[data, "ok"], ["", "bad_length"]]


def test_cbc_pads_when_asked():
    cbc = ["-a", "aes-128-cbc", "--keys", "keys.csv"]
    table = f"id,iv,data\n7,{'00' * 16},abcd\n".encode()
    assert "1 bad_length" in warpcipher("batch", "encrypt", *cbc, "--use-ivs", input=table, status=1).stderr
    padded = warpcipher("batch", "encrypt", *cbc, "--use-ivs", "--padding", "pkcs7", input=table).stdout
    padded += f"7,{'00' * 16},{'00' * 16},\n".encode()
    rows = rows_of(warpcipher("batch", "decrypt", *cbc, "--padding", "pkcs7", input=padded, status=1))
    assert [(row["data"], row["status"]) for row in rows] == [("abcd", "ok"), ("", "bad_padding")]


def test_a_line_with_no_end_is_refused_while_it_still_arrives():
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as endless:
        assert (
            "longer than 16 MiB"
            in warpcipher("batch", "encrypt", *GCM, stdin=endless.stdout, status=2).stderr
        )


def test_a_trickle_that_never_pauses_comes_out():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "batch", "decrypt", *GCM], bufsize=0, **pipes) as command:
        reader = threading.Thread(target=lambda: lines.extend(command.stdout.readline() for _ in range(2000)))
        lines, sent = [], 0
        reader.start()
        command.stdin.write(b"id,iv,data\n")
        while len(lines) < 2:
            assert (sent := sent + 1) < 10_000  # which is less than one part
            command.stdin.write(f"7,{IV.hex()},{sealed('7', b'x')}\n".encode())
            time.sleep(0.005)
        command.stdin.close()
        reader.join()
        command.stdout.read()
    assert lines[:2] == [b"id,iv,data,status,input_data\n", f"7,{IV.hex()},78,ok,\n".encode()]


@pytest.mark.parametrize(("flags", "cell"), [(["--format", "parquet"], ""), ([], "\x1b[2J")])
def test_binary_is_not_written_to_a_terminal(flags, cell):
    master, slave = pty.openpty()
    with open(master), open(slave) as terminal:
        table = f"id,data,note\n7,00,{cell}\n".encode()
        done = warpcipher("batch", "encrypt", *GCM, *flags, input=table, stdout=terminal, status=2)
    assert "not written to a terminal" in done.stderr


def test_help_needs_no_extra_and_the_command_names_it(tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ModuleNotFoundError(name='pyarrow')")  # `-m` looks here first
    assert b"--keep-going" in warpcipher("batch", "--help").stdout
    assert "pip install 'pyarrow>=23' 'numpy>=2'" in warpcipher("batch", "encrypt", *GCM, status=3).stderr
