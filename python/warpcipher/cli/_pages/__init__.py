"""warpcipher pages."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from ... import _core
from ..._errors import InvalidArgument
from ..._hazmat.pages import LARGEST_PAGE, SMALLEST_PAGE, Pages, essiv_algorithm
from ..._keys.key_file import key_file_status, read_cipher_key_file
from ..._options import parse_algorithm, whole_number
from ..._sealed.files import SEALED_MODE, UNSEALED_MODE
from ..._storage.input import Input
from ..._storage.pipeline import Piece, Pipeline
from .._files import add_output_options, open_output
from .._terminal import ProgressBar, refuse_terminal

_LUKS_MAGIC = b"LUKS\xba\xbe"


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Encrypt or decrypt a file or a disk image, page by page. This does not authenticate: a wrong key or "
        "option gives garbage, and no error. For that, use `warpcipher seal`. dm-crypt's aes-xts-plain64 is "
        "-a aes-256-xts --page-size 512, or with 4096-byte sectors --page-size 4096 --step 8. Its "
        "aes-cbc-essiv:sha256 is -a aes-256-cbc, with the same."
    )
    parser.add_argument("action", choices=("encrypt", "decrypt"))
    parser.add_argument(
        "-a", "--algorithm", required=True, help="a cipher in XTS or CBC, such as aes-256-xts"
    )
    parser.add_argument(
        "-k", "--key-file", dest="key", required=True, metavar="KEYFILE", help="from `warpcipher keygen -a`"
    )
    for flag, default, meaning in (
        ("--page-size", 8192, "bytes in a page, 512 to 1048576; 8192 by default"),
        ("--clear-prefix", 0, "bytes at the start of each page to leave as they are"),
        ("--first", 0, "the number of the input's first page; 0 by default"),
        ("--step", 1, "how much the number grows with each page; 1 by default"),
        ("--offset", 0, "bytes before the first page to leave out, such as a LUKS header"),
        ("--skip", 0, "pages to leave out after that; the rest keep their numbers"),
        ("--count", None, "take only this many pages"),
    ):
        parser.add_argument(flag, type=int, default=default, metavar="N", help=meaning)
    add_output_options(parser)
    parser.add_argument("input", metavar="IN", help="a file or a device, or - for standard input")


class _PageRange:
    """The chosen pages of an input, as a `Pipeline`'s source. Ending early, or inside a page, is an error."""

    def __init__(self, source: Input, page_size: int, start: int, count: int | None) -> None:
        """The source has been moved on to `start`."""
        self._source = source
        self._page_size = page_size
        self._start = start
        self._wanted = None if count is None else count * page_size
        self._taken = 0
        self.name, self.cancel = source.name, source.cancel
        self.size = source.size if self._wanted is None else self._wanted
        self.ended = False
        if source.size is not None:
            self._check(source.size)

    def fill(self, buffer: memoryview, unit: int) -> int:
        filled = self._source.fill(
            buffer if self._wanted is None else buffer[: self._wanted - self._taken], unit
        )
        self._taken += filled
        self.ended = self._source.ended or self._taken == self._wanted
        if self.ended:
            self._check(self._taken)
        return filled

    def _check(self, size: int) -> None:
        if self._wanted is not None and size < self._wanted:
            raise _too_short(self.name, self._start + self._wanted, self._start + size)
        if self._wanted is None and (rest := size % self._page_size):
            raise InvalidArgument(
                f"{self.name} ends {rest:,} bytes into a page of {self._page_size:,}. It is cut short, or "
                "--page-size or --offset is wrong. --count takes the whole pages alone."
            )


def _too_short(name: str, needed: int, size: int) -> InvalidArgument:
    return InvalidArgument(
        f"{name} has {size:,} bytes, and the pages that were asked for need {needed:,}. "
        "Check --offset, --skip and --count."
    )


def _checked_algorithm(arguments: Namespace) -> _core.Algorithm:
    algorithm = _core.Algorithm(parse_algorithm(arguments.algorithm))
    if not (algorithm.mode == "xts" or essiv_algorithm(algorithm.name)):
        raise InvalidArgument(
            f"{algorithm.name} cannot work from page numbers alone. Use XTS, or CBC with AES, LEA or "
            "CHAM-128. In Python, hazmat.Pages takes IVs for the others."
        )
    return algorithm


def run(arguments: Namespace) -> None:
    algorithm = _checked_algorithm(arguments)
    page_size = whole_number(arguments.page_size, "--page-size", SMALLEST_PAGE, LARGEST_PAGE)
    clear_prefix = whole_number(arguments.clear_prefix, "--clear-prefix", 0, page_size - 1)
    step, skip = whole_number(arguments.step, "--step", 1), whole_number(arguments.skip, "--skip")
    first = whole_number(arguments.first, "--first") + skip * step
    count = None if arguments.count is None else whole_number(arguments.count, "--count")
    offset = whole_number(arguments.offset, "--offset")
    start = offset + skip * page_size

    mode = SEALED_MODE if arguments.action == "encrypt" else UNSEALED_MODE
    with (
        Input.from_argument(arguments.input) as source,
        open_output(arguments, source, mode, ("the key", key_file_status(arguments.key))) as output,
        ProgressBar(source.name, arguments.quiet) as progress,
    ):
        refuse_terminal(output, "a page")
        if source.isatty():
            raise InvalidArgument(f"{source.name} is a terminal. Name a file, or pipe one in.")
        position = 0
        # A header may start the input, or the partition that --offset names. A clear prefix is plaintext.
        headers = {0, offset} if arguments.action == "decrypt" and not clear_prefix else set()
        for at in sorted({*headers, start}):
            position += source.skip(at - position)
            if position < at:
                raise _too_short(source.name, start, position)
            if at in headers and source.peek(len(_LUKS_MAGIC)) == _LUKS_MAGIC:
                from .luks import check_options

                check_options(source, at, algorithm, start, (page_size, first, step))

        key = read_cipher_key_file(arguments.key, algorithm.name, algorithm.key_size)
        chosen = _PageRange(source, page_size, start, count)
        pipeline = Pipeline(chosen, page_size, 0, arguments.threads or 0)
        pages = Pages(
            algorithm.name,
            key,
            page_size=page_size,
            clear_prefix=clear_prefix,
            device=arguments.device,
            threads=pipeline.threads_per_worker,
        )
        convert = pages.encrypt if arguments.action == "encrypt" else pages.decrypt

        def transform(piece: Piece) -> None:
            number = first + piece.start * step if piece.data else 0
            piece.result = convert(piece.data, first=number, step=step, out=piece.data)

        if source.size is not None:  # or else --count may ask for far more than will come
            output.reserve(chosen.size or 0)
        with closing(pipeline.pieces(transform)) as pieces:
            for piece in pieces:
                if piece.failure is not None:
                    raise piece.failure
                output.write(piece.result)
                progress(output.written, chosen.size)
