"""The plot of a sweep."""

from collections.abc import Sequence
from itertools import cycle, groupby
from operator import attrgetter

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from faircut.pipeline.sweep import SweepPoint
from faircut.plots import style


def plot_sweep(points: Sequence[SweepPoint], measure: str, *, ax: Axes) -> Axes:
    """Draw quality against balance for each cluster count, or without groups against the count."""
    if points[0].balance is None:
        counts, qualities = [each.n_clusters for each in points], [each.quality for each in points]
        ax.plot(counts, qualities, marker="o", color=style.PALETTE[0])
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlabel("number of clusters")
    else:
        series = groupby(points, attrgetter("n_clusters"))
        for (count, group), color, marker in zip(
            series, cycle(style.PALETTE), cycle(style.MARKERS)
        ):
            pairs = sorted((each.balance, each.quality) for each in group)
            ax.plot(*zip(*pairs, strict=True), color=color, marker=marker, label=f"k = {count}")
        column_count = 1 + len(ax.lines) // 18
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=column_count)
        ax.set_xlabel("balance (1 is perfect)")
    ax.set_ylabel(measure)
    style.style_axis(ax, grid_axis="both")
    return ax
