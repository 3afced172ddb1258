"""Input files for the rules that were edited on the page: pairs, locks and the last placement.

A run reads them as the command would. They are Parquet, which no reading option affects.
"""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from faircut import io
from faircut.service.project.document import Pair, Project, Result, Rules

GENERATED_FILE_NAMES = {
    "together": "edited-together.parquet",
    "apart": "edited-apart.parquet",
    "pins": "edited-pins.parquet",
    "initial_labels": "previous-labels.parquet",
}


def find_generated_files(directory: Path, locate: Callable[[Path], object]) -> dict[str, str]:
    paths = {field: directory / name for field, name in GENERATED_FILE_NAMES.items()}
    return {field: str(locate(path)) for field, path in paths.items() if path.exists()}


def write_overrides(directory: Path, project: Project, dataset: io.Dataset) -> None:
    """Write a file for each kind of pair, and for the pins, if the page has changed them."""
    rules, nodes = project.settings.rules, dataset.nodes
    for field, edits, indices in [
        ("together", rules.together, nodes.must_link),
        ("apart", rules.apart, nodes.cannot_link),
    ]:
        if edits.added or edits.removed:
            edited = set(map(frozenset, edits.added + edits.removed))
            kept = [pair for pair in list_pairs(dataset, indices) if frozenset(pair) not in edited]
            _write_rows(directory, field, ("source", "target"), [*edits.added, *kept])
    if project.locks:
        pins = zip(dataset.ids, apply_locks(dataset, project.locks), strict=True)
        rows = [(id, str(pin)) for id, pin in pins if pin is not None]
        _write_rows(directory, "pins", ("id", "cluster"), rows)


def write_initial_labels(directory: Path, result: Result, labels: np.ndarray, rules: Rules) -> None:
    """Write the current placement, without the members of clusters that the rules have removed."""
    names = [cluster.name for cluster in rules.named_clusters]
    count = None if rules.cluster_count == "auto" else rules.cluster_count
    previous = result.cluster_names
    if not names:
        renamed = dict(zip(previous[:count], previous, strict=False))
    elif set(names).isdisjoint(previous):  # the user has named or renamed all clusters
        renamed = dict(zip(previous, names, strict=False))
    else:
        renamed = dict(zip(names, names, strict=True))
    rows = [
        (id, renamed[previous[label]])
        for id, label in zip(result.ids, labels, strict=True)
        if previous[label] in renamed
    ]
    _write_rows(directory, "initial_labels", ("id", "cluster"), rows)


def list_pairs(dataset: io.Dataset, indices: np.ndarray | None) -> list[Pair]:
    if indices is None:
        return []
    return list(
        zip(dataset.ids.gather(indices[:, 0]), dataset.ids.gather(indices[:, 1]), strict=True)
    )


def apply_locks(dataset: io.Dataset, locks: dict[str, str | None]) -> list[Hashable]:
    """Return each node's pin. A lock of an id that has left the data is ignored."""
    pins: Sequence[Hashable] = dataset.nodes.pinned_labels or [None] * len(dataset.ids)
    return [locks.get(id, pin) for id, pin in zip(dataset.ids, pins, strict=True)]


def _write_rows(directory: Path, field: str, header: Pair, rows: list[Pair]) -> None:
    frame = pl.DataFrame(rows, dict.fromkeys(header, pl.String), orient="row")
    frame.write_parquet(directory / GENERATED_FILE_NAMES[field])
