"""warpcipher lorawan."""

from argparse import ArgumentParser, Namespace

from .address_space import loading
from .options import add_table_options


def configure(parser: ArgumentParser) -> None:
    add_table_options(
        parser,
        "dev_addr, nwk_s_key, app_s_key and optionally id, fcnt_up, fcnt_down",
        "frame and optionally fcnt",
    )
    parser.add_argument(
        "--downlink",
        action="store_true",
        help="build frames, from a TABLE with id or dev_addr, fcnt, fport and payload",
    )


def run(arguments: Namespace) -> None:
    with loading():
        from .frames import BuildDownlinks, DecryptFrames
        from .run import run_conversion
        from .sessions import SESSION_LAYOUT

    kind = BuildDownlinks if arguments.downlink else DecryptFrames
    run_conversion(arguments, SESSION_LAYOUT, lambda keys: kind(keys, arguments.encoding, arguments.device))
