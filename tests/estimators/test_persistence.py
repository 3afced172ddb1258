"""Saved models predict the same labels, reject corrupt files, and hold no personal data."""

import io
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from faircut import FairSpectralClustering, InputError, TablePreparer, load_model, save_model
from faircut.io import model_file


@pytest.fixture(scope="module")
def people():
    rows, planted = make_blobs(240, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    rng = np.random.default_rng(0)
    return pd.DataFrame(rows, columns=["x", "y"]).assign(
        id=[f"person-{index}" for index in range(240)],
        town=rng.choice(["north", "south"], 240),
        sex=np.where(rng.random(240) < 0.3 + 0.2 * planted, "f", "m"),
    )


def fit_pipeline(people, **parameters):
    model = FairSpectralClustering(3, random_state=np.random.default_rng(0), **parameters)
    pipeline = make_pipeline(TablePreparer(ignore="sex"), model)
    return pipeline.fit(people, fairspectralclustering__sensitive_features=people["sex"])


@pytest.fixture(scope="module")
def model_path(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.faircut"
    save_model(fit_pipeline(people, objective="normalized_cut"), path)
    return path


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "normalized_cut"},
        {"objective": "inertia", "metric": "cosine"},
        {"objective": "inertia", "cluster_sizes": dict.fromkeys("abc", (np.int64(50), 90))},
        {"objective": "mixture"},
    ],
)
def test_loaded_pipeline_predicts_same_labels(people, tmp_path, parameters):
    fitted_rows, new_rows = people[:200], people[200:]
    pipeline = fit_pipeline(fitted_rows, **parameters)
    save_model(pipeline, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    for groups in (None, new_rows["sex"]):
        np.testing.assert_array_equal(
            loaded.predict(new_rows[["town", "y", "x"]], sensitive_features=groups),
            pipeline.predict(new_rows, sensitive_features=groups),
        )
    assert (loaded[-1].metric, loaded[-1].balance_) == (pipeline[-1].metric, pipeline[-1].balance_)
    assert b"person-" not in (tmp_path / "model").read_bytes()


def test_new_process_predicts_same_labels(people, model_path):
    code = "import faircut, pandas, sys; model = faircut.load_model(sys.argv[1]); "
    code += "print(*model.predict(pandas.read_csv(sys.stdin)))"
    command = [sys.executable, "-c", code, model_path]
    output = subprocess.check_output(command, input=people.to_csv(), text=True)
    expected = fit_pipeline(people, objective="normalized_cut")[-1].labels_
    assert list(map(int, output.split())) == expected.tolist()


def test_graph_model_holds_no_node_names(tmp_path):
    network = nx.les_miserables_graph()
    model = FairSpectralClustering(3, affinity="precomputed", random_state=0).fit(network)
    save_model(model, tmp_path / "model")
    weights = nx.to_numpy_array(network)
    actual = load_model(tmp_path / "model").predict(weights)
    np.testing.assert_array_equal(actual, model.predict(weights))
    assert b"Valjean" not in (tmp_path / "model").read_bytes()


def test_pickle_holds_no_array_of_groups(people):
    objects, pickler = [], pickle.Pickler(io.BytesIO())
    pickler.persistent_id = objects.append
    pickler.dump(fit_pipeline(people))
    arrays = [item for item in objects if isinstance(item, np.ndarray) and item.shape == (240,)]
    assert max(adjusted_rand_score(people["sex"], array.astype(str)) for array in arrays) < 0.1


def test_truncated_or_modified_file_is_rejected(model_path, tmp_path):
    content, path = model_path.read_bytes(), tmp_path / "corrupt"
    for offset in [*range(50), *np.random.default_rng(0).integers(len(content), size=50)]:
        modified = bytearray(content)
        modified[offset] ^= 0x10
        for corrupt in (content[:offset], modified):
            path.write_bytes(corrupt)
            with pytest.raises(InputError, match=r"not a faircut model|corrupt|model format"):
                load_model(path)


def test_pickle_and_missing_file_are_rejected(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(FairSpectralClustering()))
    with pytest.raises(InputError, match="not a faircut model"):
        load_model(tmp_path / "pickle")
    with pytest.raises(InputError, match="Cannot read"):
        load_model(tmp_path / "missing")


def test_other_format_version_is_rejected(model_path, monkeypatch):
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="model format 1"):
        load_model(model_path)


def test_pipeline_with_other_steps_is_rejected(tmp_path):
    pipeline = make_pipeline(StandardScaler(), FairSpectralClustering(2)).fit(np.eye(6, 3))
    with pytest.raises(InputError, match="StandardScaler"):
        save_model(pipeline, tmp_path / "model")
