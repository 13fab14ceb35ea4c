"""The examples in the manual give what they show."""

import doctest
import re
from pathlib import Path

import pytest

from leastwise._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in p.read_text("utf-8")]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples(page):
    # A closing fence would otherwise read as expected output.
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(examples)
    assert attempted > 0
    assert failed == 0


def test_commands(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    pattern = r"```console\n\$ leastwise (.*?)\n(.*?)```"
    examples = re.findall(pattern, (ROOT / "docs" / "command.md").read_text("utf-8"), re.DOTALL)
    assert examples
    for words, expected in examples:
        assert main(words.split()) == 0
        output = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output
