"""--column, and what LoRaWAN servers export."""

import base64
import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.commands import warpcipher
from support.lorawan_frames import build

KEY = bytes(range(16))
GCM = ["-a", "aes-128-gcm", "--keys", "keys.csv"]
DOOR = address, network, application = 0x260B0E10, bytes(range(32, 48)), bytes(range(48, 64))


@pytest.fixture(autouse=True)
def _key_table(here):
    Path("keys.csv").write_text(f"id,key\n7,{KEY.hex()}\n")


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def rows_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def columns(**names):
    return [f"--column={role}={name}" for role, name in names.items()]


def test_a_chosen_column_keeps_its_name_and_one_with_the_roles_name_passes_through():
    Path("keys.csv").write_text(f"id,Serial,secret\n1,7,{KEY.hex()}\n")
    chosen = columns(id="serial", key="secret", data="body", iv="nonce")
    done = warpcipher("batch", "encrypt", *GCM, *chosen, input=b"Serial,Body,data,iv\n7,6869,mine,too\n")
    (row,) = csv.DictReader(io.StringIO(done.stdout.decode()))
    assert list(row) == ["Serial", "Body", "data", "iv", "nonce", "status"]
    assert AESGCM(KEY).decrypt(bytes.fromhex(row["nonce"]), bytes.fromhex(row["Body"]), None) == b"hi"
    back = warpcipher("batch", "decrypt", *GCM, *chosen, input=done.stdout).stdout.decode()
    assert back.splitlines()[1] == f"7,6869,mine,too,{row['nonce']},ok,"


def test_a_nested_message_is_replaced_where_it_lies():
    rows = [{"from": {"n": n}, "up": {"at": 1.5, "in": {"body": "secret"}}} for n in (7, 8)]
    Path("in").write_bytes(lines(*rows))
    chosen = [*GCM, "--data=text", *columns(id="from.n", data="up.in.body", iv="up.iv")]
    warpcipher("batch", "encrypt", *chosen, "-o", "out", "in", status=1)
    assert b"secret" not in Path("out").read_bytes()
    good, bad = rows_of(warpcipher("batch", "decrypt", *chosen, "--format=jsonl", "out", status=1))
    assert (len(good["up"].pop("iv")), good["up"], good["status"]) == (24, rows[0]["up"], "ok")
    assert (bad["up"]["in"], bad["status"]) == ({"body": None}, "unknown_id")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_object_that_became_text_still_decrypts(form):
    chosen = [*GCM, "--data=text", *columns(data="up.body", iv="up.iv")]
    warpcipher(
        "batch",
        "encrypt",
        *chosen,
        "--format",
        form,
        "-o",
        "out",
        input=lines({"id": 7, "up": {"body": "secret"}}),
    )
    (row,) = rows_of(warpcipher("batch", "decrypt", *chosen, "--format=jsonl", "out"))
    assert json.loads(row["up"])["body"] == "secret"


def test_a_message_in_a_struct_is_replaced_where_it_lies():
    at = pa.field("at", pa.int8(), nullable=False)
    kind = pa.struct([at, pa.field("in", pa.struct([pa.field("body", pa.string(), nullable=False)]))])
    given = [{"at": 1, "in": {"body": "secret"}}, None]
    pq.write_table(pa.table({"id": [7, 7], "up": pa.array(given, kind)}), "in")
    chosen = [*GCM, "--data=text", *columns(data="up.in.body", iv="up.iv")]
    warpcipher("batch", "encrypt", *chosen, "-o", "out", "in", status=1)
    assert b"secret" not in Path("out").read_bytes()
    warpcipher("batch", "decrypt", *chosen, "-o", "back", "out", status=1)
    good, bad = (back := pq.read_table("back"))["up"].to_pylist()
    assert (len(good.pop("iv")), [good, bad], back["up"].type.field("at")) == (12, given, at)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (columns(data="up.bdy"), "line 1 of standard input has no column `up.bdy`"),
        ([*columns(data="bdy"), "--keep-going"], "has no column `bdy`"),
        (columns(aad="header"), "has no column `header`"),
        (columns(id="serial"), "has no column `serial`"),
        (columns(key="secret"), "keys.csv, if that is the header, has no column `secret`"),
        (columns(body="data"), "no role 'body' here. The roles are id, data, iv, aad, key"),
        (columns(iv="data"), "two roles one column"),
        (columns(iv="id.iv"), "`id.iv` has no place in a row whose `id` is not an object"),
        (["--column=data"], "takes ROLE=NAME"),
    ],
)
def test_a_choice_that_cannot_be_followed_is_refused(chosen, message):
    table = lines({"id": "7", "data": "00", "up": {"body": "00"}})
    done = warpcipher("batch", "encrypt", *GCM, *chosen, input=table, status=2)
    assert (message in done.stderr, done.stdout) == (True, b"")


def chirpstack(serving=network):
    keys = {"appSKey": application, "fNwkSIntKey": network, "sNwkSIntKey": serving, "nwkSEncKey": network}
    activation = {"devEui": "door", "devAddr": f"{address:08x}", "fCntUp": 70_000, "nFCntDown": 5}
    return {"deviceActivation": activation | {name: key.hex() for name, key in keys.items()}}


def things(serving=network):
    keys = {"app_s_key": application, "f_nwk_s_int_key": network, "s_nwk_s_int_key": serving}
    session = {"dev_addr": f"{address:08X}", "last_f_cnt_up": 70_000, "last_n_f_cnt_down": 4}
    session["keys"] = {name: {"key": key.hex().upper()} for name, key in keys.items()}
    return {"ids": {"device_id": "door"}, "session": session}


def lorawan(sessions, table, *flags, status=0):
    Path("sessions.json").write_text(json.dumps(sessions, indent=2))
    return warpcipher("lorawan", "--keys", "sessions.json", *flags, input=table, status=status)


def uplink(fcnt, part=slice(None)):
    return base64.b64encode(build(DOOR, fcnt, 3, b"open")[part]).decode()


DOWNLINKS = lines(*({"id": "door", "fcnt": fcnt, "fport": 1, "payload": "00"} for fcnt in (4, 5)))


@pytest.mark.parametrize("export", [chirpstack, things])
def test_exports_load_with_no_options(export):
    table = lines(
        {"name": "gs.up.receive", "data": {"message": {"raw_payload": uplink(70_001)}}},
        {"rxpk": [{"freq": 868.1, "data": uplink(70_002)}, {"freq": 868.3, "data": uplink(70_003)}]},
        {"phyPayload": uplink(70_004)},
        {"stat": {"rxnb": 2}},
    )
    *rows, no_frame = rows_of(lorawan(export(), table, status=1))
    assert [(row["id"], row["fcnt"], row["payload"], row["status"]) for row in rows] == [
        ("door", 70_000 + n, b"open".hex(), "ok") for n in range(1, 5)
    ]
    assert (rows[2]["rxpk"], no_frame["status"]) == ([{"freq": 868.3, "data": uplink(70_003)}], "missing")
    built = rows_of(lorawan(export(), DOWNLINKS, "--downlink", status=1))
    assert [row["status"] for row in built] == ["used_fcnt", "ok"]


FROM_GATEWAY = {"data": {"message": {"raw_payload": uplink(70_001)}}}
TO_APPLICATION = {
    "end_device_ids": {"dev_addr": f"{address:08X}"},
    "uplink_message": {"f_cnt": 9, "frm_payload": uplink(9, slice(9, -4))},
}


@pytest.mark.parametrize(
    ("form", "row"),
    [
        ("parquet", FROM_GATEWAY),
        ("parquet", {"result": TO_APPLICATION}),
        ("jsonl", {"result": FROM_GATEWAY}),
        ("jsonl", {"data": TO_APPLICATION}),
    ],
)
def test_the_things_stacks_wrappers_and_structs_are_entered(form, row):
    Path("jsonl").write_bytes(lines(row))
    pq.write_table(pa.Table.from_pylist([row]), "parquet")
    assert rows_of(lorawan(things(), b"", "--format=jsonl", form))[0]["payload"] == b"open".hex()


def test_a_device_that_has_not_joined_is_left_out():
    Path("fleet").write_bytes(lines({"deviceActivation": None}, {"ids": {"device_id": "new"}}, things()))
    (row,) = rows_of(warpcipher("lorawan", "--keys", "fleet", input=lines(FROM_GATEWAY)))
    assert (row["id"], row["status"]) == ("door", "ok")


def test_a_lacking_column_is_called_by_its_role():
    assert "has no column `frame`." in lorawan(things(), b"note\nx\n", status=2).stderr
    assert "or `app_s_key`." in lorawan({"dev_addr": "00000001"}, b"frame\n", status=2).stderr


@pytest.mark.parametrize("export", [chirpstack, things])
def test_a_frame_of_lorawan_1_1_is_never_ok(export):
    frames = lines({"frame": uplink(70_001)}, {"frame": uplink(70_001, slice(-1))})
    rows = rows_of(lorawan(export(serving=KEY), frames, status=1))
    assert [(row["status"], row["payload"]) for row in rows] == [("lorawan_1_1", None)] * 2
    built = rows_of(lorawan(export(serving=KEY), DOWNLINKS, "--downlink", status=1))
    assert [(row["status"], row["frame"]) for row in built] == [("lorawan_1_1", None)] * 2


def test_a_payload_alone_needs_only_the_app_s_key_and_says_that_it_has_no_mic():
    def message(fcnt, **counter):
        sent = {"f_port": 3, **counter, "frm_payload": uplink(fcnt, slice(9, -4))}
        return {"end_device_ids": {"dev_addr": f"{address:08X}"}, "uplink_message": sent}

    sessions = {"dev_addr": f"{address:08x}", "app_s_key": application.hex()}
    done = lorawan(sessions, lines(message(0), message(90_000, f_cnt=90_000)), "--json")
    assert [(row["payload"], row["status"]) for row in rows_of(done)] == [(b"open".hex(), "no_mic")] * 2
    assert [json.loads(done.stderr)[name] for name in ("rows", "ok", "no_mic", "failed")] == [2, 0, 2, 0]
    assert "no column `nwk_s_key`" in lorawan(sessions, lines({"frame": uplink(1)}), status=2).stderr
