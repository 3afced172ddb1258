"""The options and the output that both experiment commands share."""

import argparse
import io
import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from experiments.data import get_data_directory


def parse_options(description, name, run_count, argv):
    parser = argparse.ArgumentParser(prog=f"python -m experiments.{name}", description=description)
    parser.add_argument("--quick", action="store_true", help="small sizes, in a few seconds")
    parser.add_argument(
        "--runs", type=int, help=f"runs for each point (default {run_count}, quick 1)"
    )
    parser.add_argument("--out", type=Path, default=Path("build/experiments"), metavar="DIRECTORY")
    options = parser.parse_args(argv)
    if options.runs is None:
        options.runs = 1 if options.quick else run_count
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    options.out.mkdir(parents=True, exist_ok=True)
    if get_data_directory() is None:
        print("FAIRCUT_DATA is not set, so the real data sets are skipped.", file=sys.stderr)
    return options


def print_table(title, header, rows):
    """Print a table in Markdown."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def save_results(path, results):
    path.write_text(json.dumps(results, indent=1))


def create_figure(row_count, column_count):
    """Return a figure and its grid of axes."""
    figure = Figure((3.2 * column_count, 2.5 * row_count + 0.4), layout="constrained")
    grid = figure.subplots(row_count, column_count, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, grid


def save_figure(figure, path):
    """Add one legend for all panels, and write a PNG file, with a palette to reduce its size."""
    legend = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    legend_column_count = len(legend) if len(figure.axes) > 2 else 2
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=legend_column_count,
        frameon=False,
        fontsize=9,
    )
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=120)
    Image.open(content).convert("RGB").quantize(128).save(path, optimize=True)
