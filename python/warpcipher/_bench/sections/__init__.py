"""The sections. Each is imported only when it runs, so that a missing package costs only that one."""

from typing import NamedTuple


class Section(NamedTuple):
    function: str  # "module.name" of one that takes a Bench, and yields Row and Skipped
    summary: str
    is_slow: bool = False  # even with little data, so --quick runs it only if it is named


SECTIONS = {
    "limits": Section("limits.rows", "How fast this machine copies bytes, with no cipher."),
    "gpu": Section("gpu.rows", "AES and sealing, with the data in GPU memory."),
    "ciphers": Section("ciphers.gpu_rows", "Every cipher's parallel modes, with the data in GPU memory."),
    "cpu": Section("cpu.rows", "AES and sealing on the CPU, against libcrypto."),
    "cpu-ciphers": Section("ciphers.cpu_rows", "LEA and CHAM on the CPU, and 3DES against libcrypto."),
    "pages": Section("pages.rows", "Pages: against libcrypto, from one page up to many, and with GCM."),
    "batch": Section("batch.rows", "Many small messages in one call, each with its own key."),
    "shapes": Section("shapes.rows", "Scattered blocks and small calls on the GPU, against plain copies."),
    "search": Section("search.gpu_rows", "Keys tried a second on the GPU."),
    "random": Section("random.rows", "Secure random numbers, and users' own kernels."),
    "link": Section("pcie.pipeline_rows", "Host data over PCIe to the GPU and back, against plain copies."),
    "auto": Section("pcie.auto_rows", "The choice of device, at the size where it does worst."),
    "calls": Section("small_calls.rows", "Calls on 64 bytes from Python, against pyca/cryptography."),
    "start": Section("commands.start_rows", "The command's start-up time, against Python's own."),
    "file": Section("commands.file_rows", "Whole commands on a cached file, against other programs."),
    "models": Section("models.rows", "A sealed model, against safetensors on the plain file.", is_slow=True),
    "loading": Section(
        "loading.rows", "A model to and from a GPU, against PCIe and other loaders.", is_slow=True
    ),
    "objects": Section(
        "objects.rows", "A sealed model from S3 on loopback, against a download.", is_slow=True
    ),
    "transformers": Section("pretrained.rows", "`from_pretrained`, against the plain folder.", is_slow=True),
    "cpu-search": Section("search.cpu_rows", "Keys tried a second on the CPU."),
    "postgres": Section("postgres.rows", "A cached PostgreSQL cluster, against copying it.", is_slow=True),
    "lorawan": Section("lorawan.rows", "LoRaWAN frames, against pyca/cryptography.", is_slow=True),
    "columns": Section("columns.rows", "A table's columns, against pyca/cryptography.", is_slow=True),
    "tables": Section("tables.rows", "The commands on tables, against polars.", is_slow=True),
}
