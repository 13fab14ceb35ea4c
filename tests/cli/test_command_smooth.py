"""The command's smooths, against the library's."""

import numpy as np
import pytest

import leastwise as lw
from tests.accuracy.test_additive import TABLE

pytestmark = pytest.mark.once

TEXT = TABLE.to_csv(index=False)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (["-x", "a", "--smooth"], lw.Smooth(of="a")),
        (["-x", "a", "--smooth", 9, "--lam", 0.5], lw.Smooth(9, of="a", lam=0.5)),
        (["-x", "a", "--smooth", 0, 3, 8], lw.Smooth([0, 3, 8], of="a")),
        (["-x", "a", "--smooth", "--season", 2], lw.Smooth(of="a") + lw.Fourier(2, of="a")),
        (["-x", "a", "b", "--smooth"], lw.Smooth(of="a") + lw.Smooth(of="b")),
    ],
)
def test_smooths(command, options, model):
    point = "4,2001" if "b" in options else "4"
    found, fit = (
        command.json(TEXT, "-y", "y", *options, "--predict", point),
        lw.fit(TABLE, "y", model),
    )
    np.testing.assert_allclose([*found["lam"], found["edf"]], [*fit.lam, fit.edf], rtol=1e-9)
    expected = np.ravel(fit.interval({"a": 4, "b": 2001}))
    np.testing.assert_allclose(found["predictions"][0]["confidence"], expected, rtol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        ["-x", "a", "-y", "y", "--smooth", "--robust"],
        ["-x", "a", "-y", "y", "--smooth", "--by", "g"],
        ["-x", "a", "-y", "y", "--smooth", "--absorb", "g"],
        ["--formula", "y ~ s(a) + s(b) + g"],
        ["--formula", "y ~ s(a, by=g)"],
        ["--formula", "y ~ s(a, b, k=5)"],
    ],
)
def test_a_short_report_and_a_picture(command, options, tmp_path):
    assert command.run(TEXT, *options, "--plot", tmp_path / "fit.png") == 0, command.messages
    assert "s(a" in command.output
    assert "s(a)[" not in command.output
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
