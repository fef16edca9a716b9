"""Naming a file of another program by its first bytes."""

FOREIGN_PROBE_SIZE = 40
_FORMATS = {
    (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----"): "an age file",
    (b"-----BEGIN PGP MESSAGE-----",): "an OpenPGP message",
    (b"Salted__", b"U2FsdGVkX1"): "a file from `openssl enc` or `warpcipher enc`",
    (b"$ANSIBLE_VAULT;",): "an Ansible vault",
    (b"LUKS\xba\xbe",): "a LUKS volume",
    (b"PARE",): "an encrypted Parquet file",
    (b"PAR1",): "a Parquet file",
    (b"ARROW1", b"FEA1"): "an Arrow IPC (Feather) file",
    (b"SQLite format 3\0",): "an SQLite database",
    (b"PGDMP",): "a pg_dump archive",
    (b"\x93NUMPY",): "a NumPy file",
    (b"\x89HDF\r\n",): "an HDF5 file",
    (b"GGUF",): "a GGUF file",
    (b"%PDF-",): "a PDF file",
    (b"\xd0\xcf\x11\xe0",): "an Office document",
    (b"PK\x03\x04",): "a zip archive",
    (b"\x1f\x8b\x08",): "a gzip file",
    (b"\x28\xb5\x2f\xfd",): "a Zstandard file",
    (b"\xfd7zXZ\0",): "an xz file",
    (b"version https://git-lfs",): "a Git LFS pointer",
    (b"<!DOCTYPE html", b"<!doctype html", b"<html"): "a web page",
}


def foreign_format(start: bytes) -> str | None:
    """What the first FOREIGN_PROBE_SIZE or more bytes look like, as in "an age file", or None.

    Sealed data starts with a random salt, which can match. So ask only once reading has failed.
    """
    # An Arrow stream starts with a marker and the size of its schema, a multiple of 8.
    if start[:4] == b"\xff" * 4 and start[7:8] == b"\0" and start[4] % 8 == 0:
        return "an Arrow IPC stream"
    return next((name for marks, name in _FORMATS.items() if start.startswith(marks)), None)
