"""The examples in the manual, and the demo, give what they show."""

import doctest
from pathlib import Path

import pytest

from leastwise import demo

ROOT = Path(__file__).parent.parent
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


def test_demo(capsys):
    demo.main()
    output = capsys.readouterr().out
    assert "Chosen: degree 2" in output
    assert "Prediction for 2021: 333.257 million" in output
    assert "-46.838 million" in output
