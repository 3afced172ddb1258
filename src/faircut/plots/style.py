"""Colors, legends and axis styling that the plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from faircut.constraints.groups import Attribute
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.errors import InputError

# The first six are distinguishable with every common type of color blindness.
PALETTE = (
    *("#2f6db5", "#f0a030", "#2a9d8f", "#c8452c", "#8cc4e8", "#c880b0"),
    *("#5b4a9c", "#a8c256", "#8a6240"),
)
# Shapes repeat the information of the colors. The last two are for other and for unknown groups.
MARKERS = "os^Dv<>PXp."
DARK_GRAY, LIGHT_GRAY, TEXT_COLOR, BACKGROUND_COLOR = "#7c8591", "#d3d7dd", "#1f2933", "#eef1f4"
MAX_LABEL_LENGTH = 22
_DOT_COLORS = (*PALETTE, DARK_GRAY, LIGHT_GRAY)
_LEGEND_LINE_LENGTH = 48


def resolve_axis(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # deferred: it initializes a GUI backend

    return pyplot.gca()


def as_single_attribute(
    sensitive_features: Any, node_count: int, names: Sequence | None = None
) -> Attribute:
    attributes = as_attributes(sensitive_features, node_count, names)
    if len(attributes) != 1:
        raise InputError(f"A plot shows one protected attribute; got {len(attributes)}.")
    return attributes[0]


def assign_group_colors(attribute: Attribute) -> tuple[np.ndarray, dict[str, str]]:
    """Return each group's legend index, and the legend. The smallest groups may share an entry."""
    largest = np.sort(np.argsort(-attribute.counts, kind="stable")[: len(PALETTE)])
    indices = np.full(len(attribute.values), len(largest))
    indices[largest] = np.arange(len(largest))
    legend = dict(zip((str(attribute.values[group]) for group in largest), PALETTE, strict=False))
    if other_count := len(indices) - len(largest):
        legend[f"{other_count} more"] = DARK_GRAY
    return indices, legend


def get_dot_styles(indices: np.ndarray) -> tuple[np.ndarray, list[Path]]:
    """Return a color and a marker path of unit diameter for each index into ``MARKERS``."""
    paths = [
        each.get_path().transformed(each.get_transform()) for each in map(MarkerStyle, MARKERS)
    ]
    return to_rgba_array(_DOT_COLORS)[indices], [paths[index] for index in indices]


def format_label(name: Any) -> str:
    """Truncate a user's text, and neutralize control characters and mathtext."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    if len(text) > MAX_LABEL_LENGTH:
        text = text[: MAX_LABEL_LENGTH - 1] + "…"
    return text.replace("$", r"\$")


def count_legend_columns(names: Iterable[str]) -> int:
    return max(1, _LEGEND_LINE_LENGTH // (max(len(format_label(name)) for name in names) + 6))


def add_legend(ax: Axes, colors: dict[str, str], *, for_dots: bool) -> None:
    """Add a legend below the axis. A plot of dots has marker shapes, and no tick labels."""
    markers = dict(zip(_DOT_COLORS, MARKERS, strict=True)) if for_dots else {}
    ax.legend(
        [
            Line2D([], [], color=each, marker=markers.get(each, "s"), ls="")
            for each in colors.values()
        ],
        list(map(format_label, colors)),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=0 if for_dots else 2,
        ncols=count_legend_columns(colors),
        frameon=False,
        fontsize="small",
        handlelength=0.8,
        handletextpad=0.5,
        columnspacing=1.2,
    )


def style_axis(ax: Axes, grid_axis: Any = None) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="small")
    if grid_axis:
        ax.grid(axis=grid_axis, color=BACKGROUND_COLOR)
        ax.set_axisbelow(True)
