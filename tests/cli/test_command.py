"""What the command fits and prints."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import statsmodels.api as sm

import leastwise as lw
from leastwise._cli import file_source, main
from leastwise._cli.io import csv as text
from tests import exact

pytestmark = pytest.mark.once


def csv(**columns):
    cells = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *cells])


CENSUS = csv(year=lw.datasets.census()[0], pop=lw.datasets.census()[1])


def process(*words, **options):
    command = [sys.executable, "-m", "leastwise", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(params=["held", "streamed"])
def any_size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(file_source, "MOST_BYTES_HELD", 4000)
        monkeypatch.setattr(text, "_BLOCK_BYTES", 1500)


def test_demo(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert "Chosen: degree 2" in output
    assert "Prediction for 2021: 333.257 million" in output
    assert "-46.838 million" in output
    assert "ridge  -10.0000   -9.8" in output


def test_standard_input_and_the_two_outputs():
    done = process("fit", "-", "--degree", 8, "--predict", 2021, "--json", input=CENSUS)
    assert json.loads(done.stdout)["predictions"][0]["y"] == pytest.approx(-46.838, abs=1e-3)
    assert done.stderr.startswith("leastwise: warning: x = 2021")
    assert done.stderr.count("\n") == 1
    failed = process("fit", "-", "-y", "people", input=CENSUS)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert failed.stderr.endswith("no column 'people'; its columns are 'year', 'pop'\n")
    assert failed.stderr.count("\n") == 1


def test_intervals_agree_with_statsmodels(command):
    x = np.linspace(-1, 2, 30)
    y = 1 + x - x**2 + np.random.default_rng(0).normal(0, 0.1, 30)
    found = command.json(csv(x=x, y=y), "--degree", 2, "--predict", -0.5, 1, "--level", 0.9)
    peer = sm.OLS(y, np.vander(x, 3, True)).fit()
    predicted = peer.get_prediction(np.vander([-0.5, 1], 3, True))
    assert exact.digits(found["coef_intervals"], peer.conf_int(0.1)) >= 11
    for kind in ("confidence", "prediction"):
        ends = [point[kind] for point in found["predictions"]]
        assert exact.digits(ends, predicted.conf_int(kind == "prediction", 0.1)) >= 11


@pytest.mark.parametrize("option", ["--weights", "--sigma"])
@pytest.mark.parametrize("degree", [[], ["--degree", 2]], ids=["chosen", "given"])
def test_weights_and_times(command, any_size, option, degree):
    rng = np.random.default_rng(0)
    t, s = np.arange(400) * 3600 + 1_700_000_000, 2.0 ** rng.integers(-2, 2, 400)
    y = (np.arange(400) / 40) ** 2 + s * rng.normal(size=400)
    content = csv(t=t.astype("M8[s]"), y=y, w=s if option == "--sigma" else s**-2)
    found = command.json(content, option, "w", *degree)
    assert exact.digits(found["coef"], exact.polynomial_fit(t * 1.0, y, 2, s**-2).coef) >= 14.5
    assert found["names"] == ["1", "t", "t^2"]
    assert (
        exact.digits(
            found["stderr"],
            lw.fit(t, y, 2, **{option[2:]: s if option == "--sigma" else s**-2}).stderr,
        )
        >= 13
    )
    if not degree:
        scores = lw.select(t, y, sigma=s).scores
        assert exact.digits([c["score"] for c in found["candidates"]], [*scores.values()]) >= 12


def test_bad_weights(command):
    content = "x,y,w\n1,1,1\n2,2,1\n3,,0\n4,4,{}\n"
    assert command.json(content.format(1), "--weights", "w")["n"] == 3
    assert "row 5, column 'w': '-1' is negative" in command.error(
        content.format(-1), "--weights", "w"
    )
    assert "row 4, column 'w': '0' is not positive" in command.error(
        content.format(1), "--sigma", "w"
    )


def test_several_inputs(command, any_size):
    a, b = np.random.default_rng(0).integers(-20, 20, (2, 500))
    options = ["-x", "a", "-x", "b", "-y", "z", "--predict", "1,2", -3, 4]
    found = command.json(csv(b=b, z=1 + 2 * a - a * b, a=a), *options)
    assert found["coef"] == [1, 2, 0, 0, -1, 0]
    assert [(p["x"], p["y"]) for p in found["predictions"]] == [([1, 2], 1), ([-3, 4], 7)]
    assert "needs 2 values" in command.error(csv(b=b, z=a, a=a), *options, 5)


def test_groups(command, any_size):
    rng = np.random.default_rng(0)
    keys = rng.permutation(np.repeat(["NA", "b", "c", "d", "one"], [300, 20, 30, 25, 1]))
    x = rng.integers(100, size=len(keys))
    content = csv(site=keys, x=x, y=np.where(keys == "b", x**2, 3 * x + (keys == "c")))
    found = {group["key"]: group for group in command.json(content, "--by", "site")["groups"]}
    assert list(found) == ["NA", "b", "c", "d", "one"]
    assert [group.get("coef") for group in found.values()] == [
        [0, 3],
        [0, 0, 1],
        [1, 3],
        [0, 3],
        None,
    ]
    assert [group.get("n") for group in found.values()] == [300, 20, 30, 25, None]
    assert "site = one: no fit" in command.messages


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_names_stay_text_in_a_picture(command, any_size, inputs):
    names = ["$a_{'$", 'b"{0}', r"$\c$"][:inputs]
    values = np.random.default_rng(0).random((inputs + 1, 300))
    path, picture = command.folder / "it's {a} $b$ [*].parquet", command.folder / "$\\x$.svg"
    columns = dict(zip([*names, "$y^^$"], values, strict=True)) | {"$g$": ["$_$", "b"] * 150}
    pq.write_table(pa.table(columns), path)
    options = ["-x", *names, "--by", "$g$", "--degree", 1, "--predict", *[0.5] * inputs]
    assert command.run(path, *options, "--plot", picture) == 0
    assert "$y^^$ = " in command.output
    for label in ("$y^^$", "$g$ = $_$"):
        assert label in picture.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--degree", -1], "-1"),
        (["--degree", 30], "21 distinct"),
        (["--predict", "soon"], "--predict: 'soon' is not a number"),
        (["--predict", "2,021"], "is ambiguous"),
        (["-x", "year", "-y", "YEAR"], "twice"),
        (["--encoding", "nonsense"], "nonsense"),
        (["--plot", "picture.nonsense"], "nonsense"),
    ],
)
def test_bad_options(command, options, message):
    assert message in command.error(CENSUS, *options)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_file_is_not_held(tmp_path):
    x = np.random.default_rng(0).integers(1000, size=10**6) / 8
    with pq.ParquetWriter(
        tmp_path / "large", (part := pa.table({"x": x, "y": 3 * x})).schema
    ) as file:
        for _ in range(40):
            file.write_table(part)
    program = "import sys; from leastwise._cli import main; main(sys.argv[1:]);"
    program += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    words = [sys.executable, "-c", program, "fit", tmp_path / "large", "--json", "--degree", "1"]
    result, kilobytes = subprocess.check_output(words, text=True).splitlines()
    assert json.loads(result)["coef"] == [0, 3]
    assert int(kilobytes) < 500_000


def test_a_calibration(command, any_size):
    x = np.arange(400) / 40
    y = 2 * x + 0.1 * x * x + np.random.default_rng(0).normal(0, 0.05, 400)
    options = ["--through", "0,0", "--sigma-value", 0.05, "--inverse", 5, 12, "--predict", 3]
    found, fit = command.json(csv(x=x, y=y), *options), lw.fit(x, y, 2, sigma=0.05, through=(0, 0))
    assert exact.digits([*found["coef"], found["chi2"]], [*fit.coef, fit.chi2]) >= 14
    second = found["inverses"][1]
    truth = (
        fit.inverse(12),
        fit.inverse_stderr(12, sigma=0.05),
        *fit.inverse_interval(12, sigma=0.05),
    )
    assert exact.digits([second["x"], second["stderr"], *second["interval"]], truth) >= 13
    assert (
        exact.digits(
            found["predictions"][0]["prediction"], fit.interval(3, kind="prediction", sigma=0.05)
        )
        >= 13
    )
    assert command.run(csv(x=x, y=y), *options, "--plot", command.folder / "a.png") == 0
    assert f"{fit.inverse(12):.6g}" in command.output


def test_robust_fits_choose_their_degree_without_the_outliers(command):
    x = np.arange(30.0)
    y = 0.01 * x * x + np.random.default_rng(0).normal(0, 0.02, 30) + 300 * (x % 11 == 5)
    found = command.json(csv(x=x, y=y), "--robust")
    assert found["degree"] >= 2
    assert found["coef"] == lw.fit(x, y, found["degree"], robust="bisquare").coef.tolist()


def test_splines_and_seasons(command, any_size):
    t = np.datetime64("2020-01-01") + np.arange(401)
    y = (
        np.arange(401) / 100
        + np.sin(np.arange(401) / 58)
        + np.random.default_rng(0).normal(0, 0.1, 401)
    )
    year, knots = lw.Fourier(np.timedelta64(31556952, "s"), 2), t[::100]
    for options, model in [
        (["--season", "1Y", "--harmonics", 2, "--degree", 1], lw.Polynomial(1) + year),
        (["--season", 365.2425, "--harmonics", 2], None),
        (["--spline", 5], lw.Spline(knots)),
        (["--spline", *knots, "--degree", 1], lw.Spline(knots, 1)),
    ]:
        picture = ["--predict", "2020-03-01", "--plot", command.folder / "a.png"]
        found = command.json(csv(t=t, y=y), "--time-unit", "D", *options, *picture)
        truth = lw.fit(t, y, model or lw.Polynomial(found["degree"]) + year, time_unit="D")
        assert exact.digits(found["coef"], truth.coef) >= 12


def test_export_to_c(command):
    source = lw.fit(*lw.datasets.census(), 2).to_c("people")
    assert command.run(CENSUS, "--to-c", "people") == 0
    assert command.output.strip() == source.strip()
    assert command.json(CENSUS, "--to-c", command.folder / "people.c")["c"] == source
    assert (command.folder / "people.c").read_text() == source
    assert "two words" in command.error(CENSUS, "--to-c", "two words")
