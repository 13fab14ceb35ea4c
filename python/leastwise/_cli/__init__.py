"""The `leastwise` command."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from leastwise._cli.io.messages import say


def main(words: Sequence[str], owns_process: bool = False) -> int:
    from leastwise._cli.arguments import parse  # loads NumPy, which `run` must precede

    arguments = parse(words)
    if owns_process and not getattr(arguments, "formula", None):  # whose parser needs pandas
        sys.meta_path.insert(0, _WithoutPandas())
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: say("warning", message)
            if arguments.command == "demo":
                from leastwise._cli.demo import demo

                demo()
            else:
                from leastwise._cli.fit import fit  # needs the extra

                fit(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit reports it
        return 141
    except ImportError as error:
        say("error", f"{error}; `leastwise fit` needs the package's extra `cli`")
    except (ValueError, TypeError, OSError, MemoryError) as error:
        say("error", str(error) or type(error).__name__)
    else:
        return 0
    return 1


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which takes longer than a small job."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does not use pandas", name=name)


def run() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones would spin
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Searching the imported modules for garbage would take a tenth of a small job.
    gc.set_threshold(200_000)
    status = main(sys.argv[1:], owns_process=True)
    gc.freeze()
    sys.exit(status)
