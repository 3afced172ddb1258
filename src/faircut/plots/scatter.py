"""Scatter plots of points and of eigenvalues."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from faircut.metrics.measures import encode_labels
from faircut.plots import style
from faircut.plots.layout import sample_nodes


def plot_embedding(embedding: Any, labels: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the normalized rows of an embedding on their first two principal components.

    Parameters
    ----------
    embedding : array of shape (node_count, component_count)
        Such as an estimator's ``embedding_``. At most 1,500 random rows of the first 30 clusters
        are drawn.
    labels : array-like of shape (node_count,)
    ax : matplotlib axis, optional
    """
    return plot_projection(np.asarray(embedding), labels, normalize=True, ax=style.resolve_axis(ax))


def plot_projection(points: np.ndarray, labels: Any, *, normalize: bool, ax: Axes) -> Axes:
    """Draw a sample of ``points`` on its first two principal components, colored by cluster."""
    codes, names = encode_labels(labels, len(points))
    rows = np.random.default_rng(0).permutation(sample_nodes(codes))
    sample = points[rows].astype(float)
    if normalize:
        sample /= np.linalg.norm(sample, axis=1, keepdims=True).clip(1e-300)
    vectors, singular_values, _ = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)
    x, y = np.pad(vectors[:, :2] * singular_values[:2], ((0, 0), (0, 1))).T[:2]

    size = np.clip(6000 / len(rows), 9, 30)
    colors, paths = style.get_dot_styles(codes[rows] % len(style.PALETTE))
    ax.scatter(x, y, size, colors, alpha=0.75, linewidths=0, rasterized=True).set_paths(paths)
    if len(names) <= len(style.PALETTE):
        legend = {f"cluster {name}": style.PALETTE[index] for index, name in enumerate(names)}
        style.add_legend(ax, legend, for_dots=True)
    ax.set_axis_off()
    return ax


def plot_spectrum(
    eigenvalues: Any, n_clusters: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the Laplacian's lowest eigenvalues. A gap after the k-th indicates k clusters.

    Parameters
    ----------
    eigenvalues : array-like
        Ascending, such as an estimator's ``eigenvalues_``.
    n_clusters : int, optional
        The number of eigenvalues to highlight. By default all.
    ax : matplotlib axis, optional
    """
    values = np.asarray(eigenvalues, dtype=float)
    ranks, maximum = np.arange(1, len(values) + 1), values.max() if values.max() > 0 else 1
    ax = style.resolve_axis(ax)
    ax.plot(ranks, values, color=style.LIGHT_GRAY, zorder=1)
    colors = np.where(ranks <= (n_clusters or len(values)), style.PALETTE[0], style.DARK_GRAY)
    ax.scatter(ranks, values, 24, colors.tolist(), linewidths=0, zorder=2)
    ax.set(xlabel="rank", ylabel="eigenvalue", ylim=(-0.04 * maximum, 1.06 * maximum))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    style.style_axis(ax, grid_axis="y")
    return ax
