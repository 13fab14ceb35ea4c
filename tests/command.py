"""Runs the command in this process."""

import json

from leastwise._cli import main


class Command:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def run(self, source, *options):
        """`source` is a path, or the text or bytes of a file."""
        if isinstance(source, str | bytes):
            path = self.folder / "data"
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        status = main(["fit", str(source), *map(str, options)])
        self.output, self.messages = self._capsys.readouterr()
        return status

    def json(self, source, *options):
        assert self.run(source, "--json", *options) == 0, self.messages
        return json.loads(self.output)

    def error(self, source, *options):
        assert self.run(source, *options) == 1
        assert self.output == ""
        return self.messages.splitlines()[-1]
