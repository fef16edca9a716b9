"""warpcipher batch."""

from argparse import ArgumentParser, Namespace

from .address_space import loading
from .options import add_table_options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("operation", choices=("encrypt", "decrypt"))
    parser.add_argument(
        "-a",
        "--algorithm",
        required=True,
        help="a cipher in GCM, CCM, SIV, CTR or CBC, such as aes-128-gcm; or xaes-256-gcm",
    )
    add_table_options(parser, "id and key", "id, iv, data and optionally aad")
    parser.add_argument("--tag-size", type=int, metavar="N", help="in bytes, for GCM and CCM; 16 by default")
    parser.add_argument("--padding", choices=("pkcs7",), help="for CBC, which otherwise takes whole blocks")
    parser.add_argument(
        "--data",
        choices=("bytes", "text"),
        default="bytes",
        help="what the plaintext is: bytes (the default), or text, which is encrypted as UTF-8",
    )
    ivs = parser.add_mutually_exclusive_group()
    for choice, effect in (
        ("use", "encrypt with the table's IVs, which must be unused"),
        ("new", "replace the table's IVs with fresh ones"),
    ):
        ivs.add_argument(f"--{choice}-ivs", dest="ivs", action="store_const", const=choice, help=effect)


def run(arguments: Namespace) -> None:
    with loading():
        from ..._tables.messages import KEY_LAYOUT, Messages
        from .run import run_conversion

    run_conversion(arguments, KEY_LAYOUT, lambda keys: Messages(arguments, keys))
