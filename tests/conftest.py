import json
import os
from pathlib import Path

import pytest

from leastwise import _core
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


@pytest.fixture(params=["auto", "power sums", "gram", "qr"])
def route(request):
    """Every call tries this summary first, whatever the size of the job."""
    _core.force_route(request.param)
    yield request.param
    _core.force_route("auto")


@pytest.fixture
def command(tmp_path, capsys):
    return Command(tmp_path, capsys)


@pytest.fixture(scope="session")
def cluster():
    """A client of two worker processes on this machine."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 60}
    with (
        LocalCluster(
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **options,
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(cluster):
    import dask

    with cluster.as_current(), dask.config.set(scheduler=cluster):
        yield


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    """Dask's default scheduler, which shuffles on disk, and then a cluster."""
    if request.param == "cluster":
        request.getfixturevalue("on_cluster")
    return request.param
