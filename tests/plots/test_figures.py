import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from support import make_backend

from faircut import InputError, plots
from faircut.plots import layout


@pytest.fixture
def ax():
    return Figure().add_subplot()


def get_bar_widths(ax):
    return np.array([[bar.get_width() for bar in bars] for bars in ax.containers])


def test_bar_widths_are_group_shares(ax):
    assert plots.plot_make_up(list("xxxxyy"), ["F", "M", "M", "M", "F", None], ax=ax) is ax
    np.testing.assert_allclose(get_bar_widths(ax), [[0.4, 0.25, 1], [0.6, 0.75, 0]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["all", "x", "y"]
    with pytest.raises(InputError, match="one protected attribute"):
        plots.plot_make_up([0, 1], [[0, 1], [1, 0]], ax=ax)


def test_bar_widths_count_sample_weights(ax):
    plots.plot_make_up([0, 0], ["F", "M"], sample_weight=[3, 1], ax=ax)
    np.testing.assert_allclose(get_bar_widths(ax), [[0.75, 0.75], [0.25, 0.25]])


def test_smallest_groups_share_a_color(ax):
    plots.plot_make_up(np.arange(400) % 40, np.arange(400) // 20, ax=ax)
    assert ax.get_legend().get_texts()[-1].get_text() == "11 more"
    assert get_bar_widths(ax)[:, 0].sum() == pytest.approx(1)


@pytest.mark.parametrize("node_count", [40, 4000])
@pytest.mark.parametrize("cluster_count", [1, 2, 7])
def test_layout_separates_points_within_discs(node_count, cluster_count):
    labels = (cluster_count * (np.arange(node_count) / node_count) ** 3).astype(int)
    result = layout.compute_layout(make_backend(nx.path_graph(node_count)), labels, labels)
    drawn = labels[result.nodes]
    assert 0 <= len(drawn) - min(node_count, layout.MAX_NODE_COUNT) <= cluster_count
    distances = np.linalg.norm(result.points - result.centers[drawn], axis=1)
    assert (distances < result.radii[drawn]).all()
    assert pdist(result.points).min() > 1.4
    assert np.ptp(drawn[result.edges], axis=1).max() <= 1  # as for every edge of the path


def test_layout_draws_first_clusters_only():
    labels = np.arange(400) // 4
    result = layout.compute_layout(make_backend(nx.path_graph(400)), labels, labels)
    assert len(result.radii) == layout.MAX_CLUSTER_COUNT
    assert result.nodes.tolist() == list(range(4 * layout.MAX_CLUSTER_COUNT))


def test_scatter_plots_show_every_value(ax):
    graph = nx.karate_club_graph()
    clubs = dict(graph.nodes(data="club"))
    assert len(plots.plot_graph(graph, clubs, clubs, ax=ax).collections[-1].get_offsets()) == 34
    plots.plot_spectrum([0, 0.1, 0.5], 2, ax=ax)
    assert ax.collections[-1].get_offsets().tolist() == [[1, 0], [2, 0.1], [3, 0.5]]
    for dimension in (1, 3):
        plots.plot_embedding(np.eye(3)[:, :dimension], [0, 1, 1], ax=ax)
        assert np.isfinite(ax.collections[-1].get_offsets()).sum() == 6


def test_groups_differ_in_shape_as_well_as_color(ax):
    dots = plots.plot_graph(nx.path_graph(6), [0] * 6, list("abcabc"), ax=ax).collections[-1]
    shapes = [path.vertices.tobytes() for path in dots.get_paths()]
    assert (
        len(set(shapes))
        == len(set(zip(shapes, map(tuple, dots.get_facecolor()), strict=True)))
        == 3
    )


def test_strongest_proxy_is_drawn_first(ax):
    groups = np.arange(100) % 2
    plots.plot_proxies({"unrelated": np.arange(100) // 50, "copy": groups}, groups, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["copy", "unrelated"]
