"""Bar charts: the group shares of each cluster, and the proxies of an attribute."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import PercentFormatter

from faircut.metrics.features import compute_proxy_strengths, encode_columns
from faircut.metrics.measures import encode_labels, get_node_names
from faircut.plots import style
from faircut.plots.layout import MAX_CLUSTER_COUNT

MAX_PROXY_COUNT = 8
_MIN_ANNOTATED_SHARE = 0.12
_MAX_REFERENCE_LINE_COUNT = 2


def plot_make_up(
    labels: Any, sensitive_features: Any, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each cluster's group shares as a stacked bar, below those of the population.

    Parameters
    ----------
    labels : array-like of shape (node_count,)
        At most the first 30 clusters are drawn.
    sensitive_features : array-like of shape (node_count,)
        One attribute. Nodes of unknown group are excluded.
    sample_weight : array-like of shape (node_count,), optional
    ax : matplotlib axis, optional
    """
    codes, names = encode_labels(labels)
    attribute = style.as_single_attribute(sensitive_features, len(codes), get_node_names(labels))
    legend_indices, legend = style.assign_group_colors(attribute)
    table = attribute.count_members(codes, len(names), sample_weight)
    counts = np.vstack([table.sum(axis=0), table[:MAX_CLUSTER_COUNT]])
    counts = counts @ np.eye(len(legend))[legend_indices]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
    ends = np.cumsum(shares, axis=1)
    positions = np.r_[-0.4, 1 : len(shares)]

    ax = style.resolve_axis(ax)
    for color, widths, stops in zip(legend.values(), shares.T, ends.T, strict=True):
        ax.barh(positions, widths, 0.76, stops - widths, color=color, edgecolor="white", lw=0.5)
        is_light = np.dot(to_rgb(color), (0.3, 0.59, 0.11)) > 0.55
        for row in np.flatnonzero(widths >= _MIN_ANNOTATED_SHARE):
            ax.text(
                stops[row] - widths[row] / 2,
                positions[row],
                f"{widths[row]:.0%}",
                color=style.TEXT_COLOR if is_light else "white",
                fontsize="small",
                ha="center",
                va="center",
                bbox={"facecolor": color, "linewidth": 0, "pad": 0.5},
            )
    if len(boundaries := ends[0, :-1]) <= _MAX_REFERENCE_LINE_COUNT:
        ax.vlines(boundaries, -0.9, len(shares) - 0.5, style.TEXT_COLOR, (0, (2, 2)), lw=0.8)
    ax.set_yticks(positions, ["all", *map(style.format_label, names[:MAX_CLUSTER_COUNT])])
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.9), ylabel="cluster")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.style_axis(ax)
    style.add_legend(ax, legend, for_dots=False)
    return ax


def plot_proxies(features: Any, sensitive_features: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the eight columns of a table that are most strongly associated with an attribute.

    The measure is the bias-corrected Cramér's V, from 0 to 1.

    Parameters
    ----------
    features : data frame, or dict of columns
    sensitive_features : array-like of shape (row_count,)
        One attribute.
    ax : matplotlib axis, optional
    """
    row_count = len(features[next(iter(getattr(features, "columns", features)))])
    attribute = style.as_single_attribute(sensitive_features, row_count)
    strengths = compute_proxy_strengths(encode_columns(features), attribute)
    return plot_proxy_strengths(strengths, ax=style.resolve_axis(ax))


def plot_proxy_strengths(strengths: dict[str, float], *, ax: Axes) -> Axes:
    names = list(strengths)[:MAX_PROXY_COUNT]
    values = [strengths[name] for name in names]
    bars = ax.barh(range(len(names)), values, 0.7, color=style.PALETTE[0], zorder=2)
    ax.bar_label(bars, fmt="%.2f", padding=3, fontsize="small", color=style.TEXT_COLOR)
    ax.set_yticks(range(len(names)), list(map(style.format_label, names)))
    ax.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xticks=[0, 0.5, 1])
    style.style_axis(ax, grid_axis="x")
    return ax
