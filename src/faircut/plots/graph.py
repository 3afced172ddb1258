"""The plot of a clustered graph."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PathCollection
from matplotlib.patches import Circle
from matplotlib.transforms import Affine2D, AffineDeltaTransform

from faircut.backends.base import Backend
from faircut.backends.selection import create_backend, load_graph
from faircut.constraints.groups import Attribute
from faircut.metrics.measures import encode_labels
from faircut.plots import style
from faircut.plots.layout import compute_layout
from faircut.runtime.context import RunContext

_DOT_DIAMETER = 1.35


def plot_graph(
    adjacency: Any, labels: Any, sensitive_features: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Draw each cluster as a disc of dots, and the edges as lines.

    At most the first 30 clusters are drawn, with a random sample of 1,500 nodes and 800 edges.

    Parameters
    ----------
    adjacency : sparse matrix, array of shape (node_count, node_count), or networkx graph
    labels : array-like of shape (node_count,)
    sensitive_features : array-like of shape (node_count,), optional
        One attribute, which colors the dots. By default they are colored by cluster.
    ax : matplotlib axis, optional
    """
    context = RunContext()
    graph = load_graph(adjacency, context)
    codes, names = encode_labels(labels, graph.node_count, graph.names)
    attribute = None
    if sensitive_features is not None:
        attribute = style.as_single_attribute(sensitive_features, graph.node_count, graph.names)
    clusters = Attribute("cluster", tuple(names), codes)
    return plot_clusters(
        create_backend(graph, context), clusters, attribute, ax=style.resolve_axis(ax)
    )


def plot_clusters(
    backend: Backend, clusters: Attribute, attribute: Attribute | None, *, ax: Axes
) -> Axes:
    """Draw :func:`plot_graph` from validated input."""
    layout = compute_layout(backend, clusters.codes, (attribute or clusters).codes)
    style_indices = clusters.codes[layout.nodes] % len(style.PALETTE)
    if attribute:
        legend_indices, legend = style.assign_group_colors(attribute)
        style_indices = np.r_[legend_indices, -1][attribute.codes[layout.nodes]]
        unknown = {"unknown": style.LIGHT_GRAY} if attribute.unknown_count else {}
        style.add_legend(ax, legend | unknown, for_dots=True)

    discs = map(Circle, layout.centers, layout.radii, strict=True)
    ax.add_collection(PatchCollection(discs, facecolor=style.BACKGROUND_COLOR, lw=0, zorder=0))
    opacity = float(np.clip(100 / max(len(layout.edges), 1), 0.14, 0.5))
    segments = list(layout.points[layout.edges])
    lines = LineCollection(segments, color=style.DARK_GRAY, alpha=opacity, lw=0.5)
    colors, paths = style.get_dot_styles(style_indices)
    dots = PathCollection(paths, offsets=layout.points, offset_transform=ax.transData)
    data_scale = AffineDeltaTransform(ax.transData)  # type: ignore[arg-type]
    transform = Affine2D().scale(_DOT_DIAMETER) + data_scale
    dots.set(transform=transform, facecolor=colors, linewidth=0, zorder=3)
    for collection in (lines, dots):
        collection.set_rasterized(True)
        ax.add_collection(collection, autolim=False)

    lower = (layout.centers - layout.radii[:, None]).min(axis=0)
    upper = (layout.centers + layout.radii[:, None]).max(axis=0)
    margin = 0.045 * (upper - lower).max()
    if len(layout.radii) > 1:
        for name, center, radius in zip(
            clusters.values, layout.centers, layout.radii, strict=False
        ):
            x, y = center * (1 + (radius + margin) / np.linalg.norm(center))
            label = style.format_label(name)
            ax.text(x, y, label, color=style.TEXT_COLOR, size="small", ha="center", va="center")
    lower, upper = lower - 2 * margin, upper + 2 * margin
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]), aspect="equal")
    ax.set_axis_off()
    return ax
