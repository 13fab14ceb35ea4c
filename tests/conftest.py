import json
import os
from pathlib import Path

import pytest

from tests.command import Command

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def nist():
    """NIST's Statistical Reference Datasets for linear regression, by name."""
    folder = os.environ.get("LEASTWISE_NIST_DIR")
    if not folder:
        pytest.skip("LEASTWISE_NIST_DIR does not name a folder with NIST's certified.json")
    datasets = json.loads(Path(folder, "certified.json").read_text(encoding="utf-8"))
    return {dataset["name"]: dataset for dataset in datasets}


@pytest.fixture(params=["auto", "qr"])
def method(request):
    return request.param


@pytest.fixture
def command(tmp_path, capsys):
    return Command(tmp_path, capsys)
