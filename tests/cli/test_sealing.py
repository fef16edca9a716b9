"""seal, unseal and verify, as scripts use them."""

import json
import os
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest

import warpcipher as wc
from support import oracle
from support.commands import COMMAND, eventually, python, warpcipher
from support.oracle import CHUNK, flip


def names():
    return sorted(os.listdir())


@pytest.mark.parametrize("device", ["auto", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_file_goes_round(rng, device):
    data, options = rng.randbytes(5_000_000), ["-k", "key", "--context", "näme", "--device", device]
    Path("plain").write_bytes(data)
    assert warpcipher("seal", *options, "-o", "sealed", "plain").stderr == ""
    assert oracle.unseal(bytes(range(32)), Path("sealed").read_bytes(), "näme".encode()) == data
    assert "is authentic" in warpcipher("verify", *options, "sealed").stderr
    warpcipher("--threads", 1, "unseal", *options, "--no-sync", "-o", "back", "sealed")
    assert Path("back").read_bytes() == data
    assert stat.S_IMODE(os.stat("back").st_mode) == 0o600


@pytest.mark.parametrize("size", [1, 128 * CHUNK, 9_000_000])
def test_pipes_go_round(rng, size):
    data = rng.randbytes(size)
    assert (
        warpcipher("unseal", "-k", "key", input=warpcipher("seal", "-k", "key", input=data).stdout).stdout
        == data
    )


def test_an_empty_pipe_is_sealed_only_on_request(key):
    Path("out").write_bytes(b"old")
    for output in ("out", "new", "-"):
        done = warpcipher("seal", "-k", "key", "-fo", output, status=2)
        assert ("--allow-empty" in done.stderr, done.stdout) == (True, b"")
    assert (names(), Path("out").read_bytes()) == (["key", "out"], b"old")
    assert wc.unseal(warpcipher("seal", "-k", "key", "--allow-empty").stdout, key) == b""
    Path("empty").touch()
    assert wc.unseal(warpcipher("seal", "-k", "key", "empty").stdout, key) == b""


FROM_COMMAND = ["seal", "-k", "key", "--from-command"]


def test_a_program_gets_its_words_and_standard_input(key):
    program = ["sh", "-c", 'cat; echo "$@"; echo note >&2', "sh", "--", "-k", "$HOME"]
    done = warpcipher(*FROM_COMMAND, "--", *program, input=b"given ")
    assert (wc.unseal(done.stdout, key), done.stderr) == (b"given -- -k $HOME\n", "note\n")
    assert wc.unseal(warpcipher(*FROM_COMMAND, "--allow-empty", "--", "true").stdout, key) == b""


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 4", "sh exited with status 4"),
        ("head -c 9000000 /dev/zero; exit 4", "sh exited with status 4"),
        ("echo half; exec >&-; sleep 0.3; kill -9 $$", "sh was killed by signal 9"),
    ],
)
def test_a_program_that_fails_leaves_the_old_output_or_a_cut_stream(key, script, message):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    Path("out").write_bytes(b"old")
    done = warpcipher(
        *FROM_COMMAND, "-fo", "out", "--", "sh", "-c", script, status=3, preexec_fn=ignore_children
    )
    assert message in done.stderr
    assert (names(), Path("out").read_bytes()) == (["key", "out"], b"old")
    with pytest.raises(wc.AuthenticationError, match="cut short"):
        wc.unseal(warpcipher(*FROM_COMMAND, "--", "sh", "-c", script, status=3).stdout, key)


def test_a_program_is_not_started_in_vain_or_left_running():
    warpcipher(*FROM_COMMAND, "-o", "missing/out", "--", "touch", "started", status=3)
    assert names() == ["key"]
    script = "echo $$ > pid; head -c 20000 /dev/zero; exec sleep 600"
    warpcipher(*FROM_COMMAND, "-o", "/dev/full", "--", "sh", "-c", script, status=3)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_redirecting_into_a_sealed_folder_is_refused(key):
    os.mkdir("tree")
    wc.seal_folder("tree", "sealed", key)
    with open("sealed/new", "wb") as file:
        assert "sealed folder" in warpcipher("seal", "-k", "key", input=b"x", stdout=file, status=2).stderr


@pytest.mark.parametrize("words", [[], ["-o", "/dev/stdout"]])
def test_a_redirected_key_is_private(words):
    with open("new", "wb") as file:
        os.chmod("new", 0o664)
        warpcipher("keygen", *words, stdout=file)
    assert stat.S_IMODE(os.stat("new").st_mode) == 0o600
    assert len(wc.Key.load("new").to_bytes()) == 32


@pytest.mark.parametrize("chunk", [0, 3, 128, 300])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_pipe_gets_only_the_chunks_before_the_damage(rng, key, chunk, device):
    data = rng.randbytes(400 * CHUNK)
    sealed = wc.seal(data, key)
    for harmed in (flip(sealed, 60 + chunk * 16400), sealed[: 56 + chunk * 16400]):
        done = warpcipher("unseal", "-k", "key", "--device", device, input=harmed, status=1)
        assert done.stdout == data[: chunk * CHUNK]
        assert f"at chunk {chunk} " in done.stderr


def test_verify_reports_in_json(key):
    sealed = wc.seal(b"abc", key)
    assert json.loads(warpcipher("verify", "-k", "key", "--json", input=sealed).stdout)["size"] == 3
    assert (
        json.loads(warpcipher("verify", "-k", "key", "--json", input=sealed[:-1], status=1).stdout)[
            "authentic"
        ]
        is False
    )
    assert warpcipher("verify", "-k", "key", "--quiet", input=sealed).stderr == ""


def test_an_output_is_replaced_only_with_force(key):
    Path("out").write_bytes(b"old")
    assert "--force" in warpcipher("seal", "-k", "key", "-o", "out", input=b"new", status=3).stderr
    assert Path("out").read_bytes() == b"old"
    warpcipher("seal", "-k", "key", "-o", "out", "--force", input=b"new")
    assert wc.unseal(Path("out").read_bytes(), key) == b"new"


def test_neither_the_input_nor_the_key_can_be_the_output(key):
    Path("plain").write_bytes(b"only copy")
    assert (
        "the input" in warpcipher("seal", "-k", "key", "--force", "-o", "./plain", "plain", status=2).stderr
    )
    assert "the key" in warpcipher("seal", "-k", "key", "--force", "-o", "key", "plain", status=2).stderr
    with open("plain", "ab") as appending, open("plain", "rb") as reading:
        warpcipher("seal", "-k", "key", "plain", stdout=appending, status=2)
        warpcipher("seal", "-k", "key", "--force", "-o", "plain", stdin=reading, status=2)
    assert (Path("plain").read_bytes(), wc.Key.load("key")) == (b"only copy", key)


def test_pipes_devices_and_dev_stdout_are_written_through(key):
    os.mkfifo("fifo")
    with subprocess.Popen(["cat", "fifo"], stdout=subprocess.PIPE) as reader:
        warpcipher("seal", "-k", "key", "-o", "fifo", input=b"abc")
        assert wc.unseal(reader.stdout.read(), key) == b"abc"
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)
    warpcipher("seal", "-k", "key", "-o", os.devnull, input=b"abc")
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)
    Path("log").write_bytes(b"before ")
    with open("log", "ab") as log:
        warpcipher("unseal", "-k", "key", "-o", "/dev/stdout", input=wc.seal(b"abc", key), stdout=log)
    assert Path("log").read_bytes() == b"before abc"


def test_a_full_disk_is_status_3_and_leaves_the_old_output():
    assert (
        "No space left" in warpcipher("seal", "-k", "key", "-o", "/dev/full", input=b"abc", status=3).stderr
    )
    Path("out").write_bytes(b"old")
    Path("plain").write_bytes(bytes(9 << 20))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))

    assert (
        "out: " in warpcipher("seal", "-k", "key", "-fo", "out", "plain", preexec_fn=limit, status=3).stderr
    )
    assert (names(), Path("out").read_bytes()) == (["key", "out", "plain"], b"old")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_midway_leaves_the_old_output_and_nothing_else(number):
    Path("out").write_bytes(b"old")
    command = [*COMMAND, "seal", "-k", "key", "--force", "-o", "out"]

    def reset():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=reset
    ) as process:
        process.stdin.write(bytes(20 << 20))
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(60) == -number
        assert process.stderr.read() == b""
    assert (names(), Path("out").read_bytes()) == (["key", "out"], b"old")


def test_a_slow_pipes_whole_chunks_come_out_before_it_ends():
    with (
        open("out", "wb") as out,
        subprocess.Popen([*COMMAND, "seal", "-k", "key"], stdin=subprocess.PIPE, stdout=out) as process,
    ):
        for count in (1, 2):
            process.stdin.write(bytes(CHUNK + 5))
            process.stdin.flush()
            eventually(lambda count=count: os.path.getsize("out") == 56 + count * 16400)
    assert oracle.unseal(bytes(range(32)), Path("out").read_bytes()) == bytes(2 * CHUNK + 10)


def test_a_reader_that_leaves_ends_it_quietly():
    command = [*COMMAND, "seal", "-k", "key", "/dev/zero"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (3, b"")


def test_memory_stays_under_256_mib_for_a_file_above_4_gib():
    with open("plain", "wb") as file:
        file.truncate(2**32 + 1)
    script = f"""
        import resource, subprocess
        options = ["-k", "key", "--device", "cpu"]
        with subprocess.Popen({COMMAND} + ["seal", *options, "plain"], stdout=subprocess.PIPE) as seal:
            subprocess.run({COMMAND} + ["verify", *options, "--json"], stdin=seal.stdout, check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    """
    report, peak_kib = python(script).splitlines()
    assert json.loads(report)["size"] == 2**32 + 1
    assert int(peak_kib) < 256 << 10


def test_a_passphrase_file_gives_its_first_line_and_nothing_less():
    Path("plain").write_bytes("\ufeff pa\u0301ss \r\n\r\n".encode())
    sealed = warpcipher("seal", "--passphrase-file", "plain", input=b"abc").stdout
    assert wc.unseal(sealed, wc.Passphrase(" p\xe1ss ")) == b"abc"
    assert "sealed with a passphrase" in warpcipher("unseal", "-k", "key", input=sealed, status=1).stderr


@pytest.mark.parametrize("content", ["two words \n", "two\xa0words\n", "two words\r"])
def test_what_an_editor_hides_in_a_passphrase_file_is_named(content):
    Path("words").write_bytes(content.encode())
    words = "unseal", "--passphrase-file", "words"
    assert "a space at one end, or an invisible character" in warpcipher(*words, input=b"", status=1).stderr
    assert "invisible" not in warpcipher(*words, "-q", input=b"", status=1).stderr


@pytest.mark.parametrize(("content", "text"), [(b"# first\nsecond\n", "# first"), (b"words\r", "words\r")])
def test_a_passphrase_file_that_could_not_seal_still_opens(content, text):
    Path("words").write_bytes(content)
    sealed = wc.seal(b"abc", wc.Passphrase(text))
    assert warpcipher("unseal", "--passphrase-file", "words", input=sealed).stdout == b"abc"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\nsecond", "empty"),
        (b"# for backups\nwords\n", "more than one line"),
        (b"-----BEGIN PRIVATE KEY-----\n\nMC4CAQAw\n", "more than one line"),
        (b"words\r", "control character"),
        (b"# for backups\rwords\r\n", "control character"),
        (b"caf\xe9", "not UTF-8"),
        ("pass".encode("utf-16"), "not UTF-8"),
        ("pass".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_doubtful_passphrase_file_is_refused(content, message):
    Path("words").write_bytes(content)
    assert message in warpcipher("seal", "--passphrase-file", "words", "-o", "out", status=2).stderr
    assert names() == ["key", "words"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "warpcipher --help"),
        ("sael", 2, "seal"),
        ("seal", 2, "-k/--key"),
        ("seal --passphrase-file key -p", 2, "not allowed"),
        ("seal -k key --device tpu", 2, '"cuda:N"'),
        ("seal -k key --threads 0", 2, "threads must be"),
        ("seal -k /dev/stdin", 2, "same pipe"),
        (f"seal -k {'ab' * 32}", 2, "Put it in a file"),
        (f"seal -k 0x{'ab' * 32}", 2, "Put it in a file"),
        ("seal --passphrase=abab", 2, "takes no value"),
        ("seal -p abab", 3, "-p takes no value"),
        ("seal -p key abab", 2, "too many arguments"),
        ("seal -p", 2, "no terminal"),
        ("seal -k key --from-command", 2, "-- PROGRAM"),
        ("seal -k key --from-command key -- true", 2, "takes the place of IN"),
        ("seal -k key --from-command -o out -- true", 2, "--allow-empty"),
        ("seal -k key --from-command -o out -- ./missing", 3, "missing: No such file"),
        ("verify -k key -o out", 2, "unrecognized"),
        ("unseal -k key -o out key", 1, "not sealed data"),
        ("seal -k missing", 3, "missing: No such file"),
        ("seal -k key missing", 3, "missing: No such file"),
        ("seal -k key .", 3, "Is a directory"),
        ("seal -k key --device cuda:99 -o out key", 3, "warpcipher: "),
        ("seal -k key --device cuda:99 key", 3, "warpcipher: "),
    ],
)
def test_trouble_is_one_line_and_its_status(words, status, message):
    done = warpcipher(*words.split(), status=status, start_new_session=True)
    assert message in done.stderr
    assert (done.stderr.count("\n"), done.stdout, names()) == (1, b"", ["key"])
    assert "abab" not in done.stderr


def test_verbose_says_what_was_chosen_once():
    message = warpcipher("seal", "-k", "key", "--verbose", input=bytes(9 << 20)).stderr
    assert message.count("\n") == 1
    assert f"on cpu (path {wc.devices()[0].path}" in message
    assert "estimate" in message
