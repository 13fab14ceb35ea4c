"""Opens a file of any kind."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pyarrow as pa

from leastwise._cli.io.tables import Table

_CODECS = {
    "gzip": b"\x1f\x8b",
    "bz2": b"BZh",
    "zstd": b"\x28\xb5\x2f\xfd",
    "lz4": b"\x04\x22\x4d\x18",
}


@contextmanager
def opened(options: Namespace) -> Iterator[Table]:
    """The file's first bytes say what it is, so its name does not matter."""
    with ExitStack() as stack:
        file: BinaryIO = sys.stdin.buffer
        if options.file != "-":
            file = stack.enter_context(open(options.file, "rb"))
        if options.file == "-" or not file.seekable():  # some fits read the rows twice
            source, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source, file)
            file.seek(0)
        try:
            start = file.read(4)
            file.seek(0)
            if codec := next((c for c, magic in _CODECS.items() if start.startswith(magic)), None):
                packed, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pa.CompressedInputStream(packed, codec), file)
                file.seek(0)
                start = file.read(4)
                file.seek(0)
            # Each of these is slow to import.
            if start == b"PAR1":
                from leastwise._cli.io.parquet import Parquet

                yield Parquet(file, options)
            elif start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                from leastwise._cli.io.workbook import Workbook

                yield Workbook(file, options)
            else:
                from leastwise._cli.io.csv import Text

                yield Text(file, options, stack)
        except UnicodeDecodeError as error:
            raise ValueError(
                f"the file is not text in {error.encoding}, since it has the byte "
                f"{error.object[error.start]:#04x}; name its encoding with --encoding"
            ) from None
        except pa.ArrowException as error:
            raise ValueError(f"the file cannot be read: {error}") from None
