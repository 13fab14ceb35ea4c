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
        start = file.read(4)
        file.seek(0)
        # Each of these is slow to import.
        try:
            if start == b"PAR1":
                from leastwise._cli.io.parquet import Parquet

                yield Parquet(file)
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
