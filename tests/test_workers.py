"""The pools that `generate` and `compare` fly on."""

import distributed
import polars as pl
import pytest

import atmsim
from atmsim.runs import workers


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_S", 2)
    monkeypatch.setattr(workers, "_WORKERS_RETURN_S", 0.2)
    with distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


def test_each_process_has_one_polars_thread(monkeypatch):
    monkeypatch.delenv("POLARS_MAX_THREADS", raising=False)
    with workers.open_pool(2, None, 2) as pool:
        assert list(pool(lambda _: pl.thread_pool_size(), iter(range(2)))) == [1, 1]


def test_a_scheduler_without_workers_says_so(cluster, tmp_path):
    with pytest.raises(atmsim.InputError, match="it has no workers"):
        atmsim.generate("sector", out="out", scheduler=cluster.scheduler_address)
    assert not (tmp_path / "out").exists()


def test_a_cluster_that_loses_all_its_workers_says_so(cluster):
    cluster.scale(1)
    with workers.open_pool(None, cluster.scheduler_address, 1000) as pool:
        results = pool(abs, iter(range(1000)))
        next(results)
        cluster.scale(0)
        with pytest.raises(atmsim.SimulationError, match="no workers left"):
            list(results)
