import numpy as np
import pyarrow as pa
import pytest

from support.commands import python
from support.lorawan_frames import DEVICE, FRAME, build
from warpcipher import InvalidArgument
from warpcipher.lorawan import Sessions

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def sessions_of(*devices, **options):
    return Sessions(*map(list, zip(*devices, strict=True)), **options)


def fleet(rng):
    """Forty devices, on a dozen addresses."""
    addresses = [0, 2**32 - 1, *(rng.getrandbits(32) for _ in range(10))]
    return [(rng.choice(addresses), rng.randbytes(16), rng.randbytes(16)) for _ in range(40)]


def contents(rng):
    fport = rng.choice([None, 0, 1, 224, 255])
    fopts = b"" if fport == 0 else rng.randbytes(rng.choice([0, 0, 1, 15]))
    size = 0 if fport is None else rng.choice([0, 1, 16, 17, 51, 242 - len(fopts)])
    return fport, fopts, rng.randbytes(size)


def test_the_published_frame():
    assert build(DEVICE, 2, 1, b"test") == FRAME
    assert sessions_of(DEVICE).decrypt([FRAME]).to_pylist() == [
        {
            "status": "ok",
            "session": 0,
            "dev_addr": 0x49BE7DF1,
            "downlink": False,
            "confirmed": False,
            "fctrl": 0,
            "fcnt": 2,
            "fopts": b"",
            "fport": 1,
            "payload": b"test",
        }
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_random_frames_agree_with_the_reference(device, rng, monkeypatch):
    monkeypatch.setattr("warpcipher.lorawan._FRAMES_AT_ONCE", 128)
    devices = fleet(rng)
    counters = [[rng.randrange(2**16, 2**32 - 2**16) for _ in devices] for _ in ("up", "down")]
    frames, expected = [], []
    for _ in range(300):
        session, (fport, fopts, payload) = rng.randrange(len(devices)), contents(rng)
        kind = {"downlink": rng.random() < 0.5, "confirmed": rng.random() < 0.5}
        fcnt, bits = counters[kind["downlink"]][session] + rng.randint(-65535, 65535), rng.randrange(16) << 4
        frames.append(build(devices[session], fcnt, fport, payload, fopts=fopts, bits=bits, **kind))
        header = {"session": session, "dev_addr": devices[session][0], "fctrl": bits | len(fopts), **kind}
        expected.append(
            {"status": "ok", "fcnt": fcnt, "fopts": fopts, "fport": fport, "payload": payload, **header}
        )
    sessions = sessions_of(*devices, fcnt_up=counters[0], fcnt_down=counters[1], device=device)
    assert sessions.decrypt(frames).to_pylist() == expected


@pytest.mark.parametrize("device", DEVICES)
def test_downlinks_agree_with_the_reference(device, rng, monkeypatch):
    monkeypatch.setattr("warpcipher.lorawan._FRAMES_AT_ONCE", 128)
    devices = fleet(rng)
    ports, fopts, payloads = zip(*(contents(rng) for _ in range(200)), strict=True)
    chosen, counters = [rng.randrange(40) for _ in ports], [rng.getrandbits(32) for _ in ports]
    bits = {name: [rng.random() < 0.5 for _ in ports] for name in ("confirmed", "adr", "ack", "pending")}
    table = sessions_of(*devices, device=device).build_downlinks(
        chosen, payloads, fcnt=counters, fport=ports, fopts=fopts, **bits
    )
    assert table["frame"].to_pylist() == [
        build(
            devices[chosen[row]],
            counters[row],
            ports[row],
            payloads[row],
            fopts=fopts[row],
            downlink=True,
            confirmed=bits["confirmed"][row],
            bits=bits["adr"][row] << 7 | bits["ack"][row] << 5 | bits["pending"][row] << 4,
        )
        for row in range(200)
    ]


def test_no_changed_bit_releases_anything():
    changed = [(int.from_bytes(FRAME) ^ 1 << bit).to_bytes(len(FRAME)) for bit in range(8 * len(FRAME))]
    table = sessions_of(DEVICE).decrypt(changed + [FRAME[:size] for size in range(len(FRAME))])
    assert "ok" not in table["status"].to_pylist()
    assert {column.null_count for column in table.drop_columns(["status", "dev_addr"])} == {len(table)}


@pytest.mark.parametrize(
    ("frame", "status"),
    [
        (None, "missing"),
        (FRAME[:11], "bad_length"),
        (build(DEVICE, 2, 1, bytes(243)), "bad_length"),
        (build(DEVICE, 2, None, b"", bits=1), "bad_length"),  # FOpts would run into the MIC
        (bytes(23), "not_data"),  # a join request
        (b"\xe0" + FRAME[1:], "not_data"),
        (b"\x41" + FRAME[1:], "not_data"),
        (build(DEVICE, 2, 0, b"\x02", fopts=b"\x02"), "bad_fopts"),
        (build((1, *DEVICE[1:]), 2, 1, b""), "unknown_address"),
        (build(DEVICE, 0x10002, 1, b""), "bad_mic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_fails_alone(frame, status):
    table = sessions_of(DEVICE).decrypt([FRAME, frame, FRAME])
    assert table["status"].to_pylist() == ["ok", status, "ok"]
    assert table["payload"].to_pylist() == [b"test", None, b"test"]


@pytest.mark.parametrize(
    ("known", "sent", "found"),
    [
        (0xFFFF, 0x10000, True),
        (0x10000, 0xFFFF, True),
        (0x30000, 0x3FFFF, True),
        (0x30000, 0x40000, False),
        (0x30000, 0x20000, False),
        (2**32 - 1, 2**32 - 1, True),
        (2**32 - 1, 0, False),
        (0, 2**32 - 1, False),
    ],
)
def test_a_counter_is_found_within_65535_of_the_known_one(known, sent, found):
    frames, expected = [build(DEVICE, sent, 1, b"x")], [sent if found else None]
    assert sessions_of(DEVICE, fcnt_up=known).decrypt(frames)["fcnt"].to_pylist() == expected
    assert sessions_of(DEVICE, fcnt_up=7 << 20).decrypt(frames, fcnt=[known])["fcnt"].to_pylist() == expected


def test_counters_move_only_when_followed_and_only_by_authentic_frames():
    counters = list(range(0, 300_000, 30_000))
    frames, sessions = [build(DEVICE, fcnt, 1, b"x") for fcnt in counters], sessions_of(DEVICE)
    sessions.decrypt([frames[2][:-4] + bytes(4)], follow=True)
    for _ in range(2):
        assert sessions.decrypt(frames)["fcnt"].to_pylist() == counters[:3] + [None] * 7
    assert sessions.decrypt(frames, follow=True)["fcnt"].to_pylist() == counters
    assert sessions.decrypt(frames[-1:])["fcnt"].to_pylist() == counters[-1:]


@pytest.mark.parametrize(
    "frames",
    [
        pa.array([b"", FRAME, FRAME])[1:],
        pa.chunked_array([[FRAME], [], [FRAME]], pa.large_binary()),
        pa.array([FRAME] * 2, pa.binary(len(FRAME))),
        pa.array([FRAME] * 2).dictionary_encode(),
        (bytearray(FRAME), memoryview(FRAME)),
    ],
    ids=["sliced", "chunked", "fixed", "dictionary", "buffers"],
)
def test_kinds_of_column(frames):
    keys = np.frombuffer(DEVICE[1], np.uint8)[None], pa.array([DEVICE[2]], pa.binary(16))
    sessions = Sessions(np.array([DEVICE[0]], np.uint32), *keys)
    assert sessions.decrypt(frames)["payload"].to_pylist() == [b"test"] * 2


def test_no_rows_give_no_rows():
    sessions = sessions_of(DEVICE)
    assert sessions.decrypt([]).schema == sessions.decrypt([FRAME]).schema
    assert len(sessions.build_downlinks([], [], fcnt=0, fport=1)) == 0


@pytest.mark.parametrize(
    ("payload", "fport", "fopts", "status"),
    [
        (None, 1, None, "missing"),
        (b"x", None, None, "missing"),
        (bytes(242), 1, b"x", "bad_length"),
        (b"x", 0, b"x", "bad_fopts"),
        (b"x", 1, bytes(16), "bad_fopts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_downlink_fails_alone(payload, fport, fopts, status):
    table = sessions_of(DEVICE).build_downlinks(
        0, [payload, b"x"], fcnt=[1, 2], fport=[fport, 1], fopts=[fopts, None]
    )
    assert table.to_pydict() == {
        "status": [status, "ok"],
        "frame": [None, build(DEVICE, 2, 1, b"x", downlink=True)],
    }


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: sessions_of((1, bytes(15), bytes(16))), InvalidArgument, r"nwk_s_key\[0\] is not a key"),
        (lambda _: sessions_of((2**32, *DEVICE[1:])), InvalidArgument, "dev_addr must be from 0"),
        (lambda _: sessions_of(("49be7df1", *DEVICE[1:])), TypeError, "dev_addr must hold integers"),
        (lambda _: sessions_of(DEVICE, (*DEVICE[:2], bytes(16))), InvalidArgument, "sessions 0 and 1"),
        (lambda _: Sessions([], [], []), InvalidArgument, "there are no sessions"),
        (lambda _: Sessions([1, 2], [bytes(16)], [bytes(16)]), InvalidArgument, "dev_addr has 2 rows"),
        (lambda sessions: sessions.decrypt(FRAME), TypeError, "Put it in a list"),
        (lambda sessions: sessions.decrypt([FRAME.hex()]), TypeError, "Decode hex or base64 first"),
        (lambda sessions: sessions.decrypt([FRAME], fcnt=-1), InvalidArgument, "fcnt must be from 0"),
        (
            lambda sessions: sessions.build_downlinks(1, [b""], fcnt=0, fport=1),
            InvalidArgument,
            "session must",
        ),
        (
            lambda sessions: sessions.build_downlinks(0, [b""], fcnt=None, fport=1),
            InvalidArgument,
            "fcnt must",
        ),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(sessions_of(DEVICE))


def test_a_missing_package_names_the_extra():
    script = """
        import sys
        sys.modules["pyarrow"] = None
        try:
            import warpcipher.lorawan
        except ImportError as error:
            print(error)
    """
    assert "pip install 'pyarrow>=23' 'numpy>=2'" in python(script)


def test_numpy_rows_keep_their_zero_bytes():
    sessions = sessions_of(DEVICE)
    frames = sessions.build_downlinks(0, np.array([[1, 0, 2, 0]], np.uint8), fcnt=1, fport=1)["frame"]
    assert frames.to_pylist() == [build(DEVICE, 1, 1, b"\1\0\2\0", downlink=True)]
    with pytest.raises(TypeError, match="a zero byte ends a row"):
        sessions.build_downlinks(0, np.array([b"\1\0\2\0"]), fcnt=1, fport=1)
    with pytest.raises(InvalidArgument, match="smaller than 2 GiB"):
        sessions.decrypt(np.broadcast_to(np.uint8(0), (1 << 26, 32)))


def test_the_shortest_frames_in_a_call_with_no_fopts():
    frames = [build(DEVICE, 1, None, b""), build(DEVICE, 2, 7, b""), build(DEVICE, 3, 7, b"x")]
    table = Sessions(*([part] for part in DEVICE)).decrypt(frames)
    assert table["fport"].to_pylist() == [None, 7, 7]
    assert table["payload"].to_pylist() == [b"", b"", b"x"]
