"""Input beyond a limit is rejected before the work starts, and SIGINT preserves the output."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_support import run_command, snapshot_directory
from scipy import sparse
from support import fit_clustering, make_random_graph

from faircut import FairSpectralClustering, InputError, TablePreparer
from faircut.runtime import memory


@pytest.fixture
def _limit_memory(monkeypatch):
    monkeypatch.setattr(memory, "MIN_CHECKED_BYTES", 0)
    monkeypatch.setattr(memory, "get_available_bytes", lambda: 3e6)


with_limited_memory = pytest.mark.usefixtures("_limit_memory")


def capture_rejection(suffix, subcommand, *options):
    """Return the error message for a file of 200,000 rows."""
    rows = pl.DataFrame({"source": np.arange(200_000), "target": np.arange(200_000) + 1})
    getattr(rows, f"write_{suffix}")(f"rows.{suffix}")
    return run_command(f"{subcommand} rows.{suffix} -k 2", *options, status=2).stderr


@with_limited_memory
@pytest.mark.parametrize(("suffix", "min_count"), [("parquet", 200_000), ("csv", 50_000)])
def test_rejects_too_many_edges(suffix, min_count):
    match = re.search(
        r"([\d,]+) edges.* needs about .*--scheduler", capture_rejection(suffix, "graph")
    )
    assert min_count <= int(match[1].replace(",", "")) <= 200_000


@with_limited_memory
def test_rejects_too_many_edges_before_reading_nodes():
    assert "200,000 edges" in capture_rejection("parquet", "graph", "--nodes", "absent.csv")


@with_limited_memory
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_rejects_table_too_large_to_read(suffix):
    assert f"rows.{suffix} needs about" in capture_rejection(suffix, "table")


@with_limited_memory
def test_rejects_table_too_large_to_encode_or_connect():
    with pytest.raises(InputError, match="Encoding 20,000 rows as 40 features needs"):
        TablePreparer(categorical="x").fit_transform(pl.DataFrame({"x": np.arange(20_000) % 40}))
    points = np.random.default_rng(0).random((20_000, 2))
    with pytest.raises(InputError, match=r"20,000 rows needs .* n_neighbors"):
        FairSpectralClustering(2, objective="normalized_cut").fit(points)


@with_limited_memory
def test_rejects_embedding_too_large_for_memory():
    adjacency = make_random_graph(np.random.default_rng(0), 5000)
    with pytest.raises(InputError, match=r"300 eigenvectors of 5,000 nodes .* n_clusters"):
        fit_clustering(adjacency, None, 300, laplacian="normalized", min_balance=None)


@with_limited_memory
def test_rejects_dense_matrix_too_large_to_copy():
    with pytest.raises(InputError, match=r"dense matrix of 2,100 nodes .* sparse"):
        fit_clustering(np.ones((2100, 2100)), None, 2)


def test_enforces_documented_limits():
    rng = np.random.default_rng(0)
    adjacency = make_random_graph(rng, 30_000)
    with pytest.raises(InputError, match="at most 1,000 groups"):
        fit_clustering(adjacency, np.arange(30_000) % 1001, 2)
    with pytest.raises(InputError, match="combinations; the limit is 10,000"):
        fit_clustering(adjacency, rng.integers(40, size=(30_000, 3)), 2)
    with pytest.raises(InputError, match=r"dense.* at most 20,000"):
        fit_clustering(adjacency, None, 2, eigen_solver="dense")
    with pytest.raises(InputError, match="the limit is 2,147,483,647"):
        fit_clustering(sparse.coo_array(([1], ([0], [1])), shape=(2**31, 2**31)), None, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
def test_available_memory_respects_rlimit():
    script = (
        "import resource; from faircut.runtime.memory import get_available_bytes; "
        "resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); print(get_available_bytes())"
    )
    assert 5e8 < int(subprocess.check_output([sys.executable, "-c", script])) < 1e9


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to one process there")
def test_sigint_preserves_output():
    sources, targets = np.random.default_rng(0).integers(100_000, size=(2, 400_000))
    pl.DataFrame({"source": sources, "target": targets}).write_parquet("edges.parquet")
    Path("labels.csv").write_text("old")
    files = snapshot_directory()
    script = (
        "from faircut.cli import invocation, main; "
        "invocation.PROGRESS_INTERVAL_SECONDS = 0.05; main()"
    )
    arguments = "graph edges.parquet -k 200 --laplacian normalized -o labels.csv"
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("eigenvectors" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert snapshot_directory() == files
