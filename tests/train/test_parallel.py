import joblib
import numpy as np
import pytest

from treecompile.ir.storage import to_json
from treecompile.train import ExtraTreesRegressor, RandomForestClassifier

ROWS = np.random.default_rng(0).normal(size=(300, 4))
LABELS = (ROWS[:, 0] + ROWS[:, 1]).round()


def trained(kind, on_progress=None, **params):
    forest = kind(n_estimators=7, max_leaf_nodes=30, random_state=0, **params)
    return to_json(forest.fit(ROWS, LABELS, on_progress=on_progress).model_)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesRegressor])
def test_any_number_of_jobs_gives_one_model(kind):
    seen = []
    assert trained(kind, seen.append, n_jobs=2) == trained(kind)
    assert seen[0] == 0.5
    with joblib.parallel_config("threading", n_jobs=9):
        assert trained(kind) == trained(kind, n_jobs=1)


def test_a_dask_cluster_gives_the_same_model():
    distributed = pytest.importorskip("distributed")
    alone = trained(RandomForestClassifier)
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config("dask"):
            assert trained(RandomForestClassifier, n_jobs=-1) == alone
        n_tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(n_tasks.values()) >= 2
