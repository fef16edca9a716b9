"""warpcipher rekey."""

from argparse import ArgumentParser, Namespace

from .._access.rekeying import rekey_file
from .._errors import InvalidArgument
from .._folders.rekeying import rekey_folder
from .._keys.interface import SealingKey, require_key
from .._sealed.files import SEALED_MODE
from .._storage.input import Input
from .._storage.output import Output
from ._files import locate_files, open_input, open_output, read_options
from ._folders import folder_run
from ._secrets import add_recipient_option, add_secret_options, read_secret, secret_files
from ._terminal import ProgressBar, refuse_terminal


def configure(parser: ArgumentParser) -> None:
    add_secret_options(parser)
    add = parser.add_argument
    add("--new-key", action="append", default=[], metavar="KEYFILE", help="a key for the result, as for -k")
    add_recipient_option(parser, "new_to")
    passphrase = parser.add_mutually_exclusive_group().add_argument
    passphrase("--new-passphrase", action="store_true", help="ask for a passphrase for the result")
    passphrase("--new-passphrase-file", metavar="FILE", help="take that from a file's first line")
    add("--reencrypt", action="store_true", help="change the data key too, which takes a pass over the data")
    add("--context", default="", metavar="TEXT", help="the text that it was sealed with")
    add("-r", "--recursive", action="store_true", help="work on a folder")
    add("-o", "--output", metavar="OUT", help="where to write; by default, PATH is replaced")
    add("-f", "--force", action="store_true", help="replace OUT if it is a file")
    add("--no-sync", action="store_true", help="do not wait for the disk; a power cut can then lose the data")
    add("input", metavar="PATH", help="a sealed file or folder")
    parser.set_defaults(scheduler=None)


def run(arguments: Namespace) -> None:
    locate_files(arguments)
    new = Namespace(
        keys=arguments.new_key,
        to=arguments.new_to,
        passphrase=arguments.new_passphrase,
        passphrase_file=arguments.new_passphrase_file,
    )
    if not any(vars(new).values()):
        raise InvalidArgument(
            "name the new keys, with --new-key, --to or --new-passphrase. No old one is kept."
        )
    new.quiet = arguments.quiet
    protected = secret_files(arguments) + secret_files(new)

    def create(source: Input) -> Output:
        refuse_terminal(output := open_output(arguments, source, SEALED_MODE, *protected))
        return output

    def read_new() -> SealingKey:
        return require_key(read_secret(new, True, "New passphrase"))

    if arguments.recursive:
        with folder_run(arguments) as folder:
            rekey_folder(folder, read_new(), arguments.output, arguments.reencrypt)
        return
    with open_input(arguments, sealed=True) as source:
        old, new_key = read_options(arguments), read_new()
        elsewhere = None if arguments.output is None else create
        with ProgressBar(source.name, arguments.quiet) as progress:
            rekey_file(source, old, new_key, elsewhere, arguments.reencrypt, progress, not arguments.no_sync)
