"""The command line that repeats a request."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from faircut.core.errors import InputError
from faircut.service.requests import (
    DEFAULT_SEED,
    ClusterRequest,
    GraphRequest,
    SweepRequest,
)

# By field name, where the option is not that name with hyphens.
_OPTION_NAMES = {
    "balance_combinations": "--combine-groups",
    "choices": "--choice",
    "cluster_sizes": "--sizes",
    "covariates": "--balance-mean",
    "eigen_solver": "--solver",
    "groups": "--group",
    "labels": "-o",
    "max_cluster_size": "--max-size",
    "min_cluster_size": "--min-size",
    "model": "--save-model",
    "n_clusters": "-k",
    "n_neighbors": "--neighbors",
    "pins": "--pin-file",
    "random_state": "--seed",
    "seed_count": "--seeds",
    "table": "-o",
}
_POSITIONAL_FIELDS = ("edges", "path")
_SWEPT_FIELDS = ("cluster_counts", "min_balances", "n_clusters", "min_balance")
_LIBRARY_ONLY_FIELDS = ("eigen_tol", "n_components", "n_init")


def format_command(request: ClusterRequest | SweepRequest) -> list[str]:
    """Return the arguments, starting with "faircut", of a command that gives the same labels."""
    if not isinstance(request, SweepRequest):
        return ["faircut", *_format_input(request), *_format_fields(request, _POSITIONAL_FIELDS)]
    input_type, *path = _format_input(request.request)
    return [
        *("faircut", "sweep", *path, "--input-type", input_type),
        *("-k", ",".join(map(str, request.cluster_counts))),
        *("--min-balance", ",".join(map(_format_value, request.min_balances))),
        *_format_fields(request, _POSITIONAL_FIELDS + _SWEPT_FIELDS + ("compare", "outputs")),
    ]


def _format_input(request: ClusterRequest) -> list[str]:
    """Return the subcommand, and its positional argument if it has one."""
    if isinstance(request, GraphRequest):
        subcommand, path = "graph", request.source.edges
    else:
        subcommand, path = "table", request.source.path
    return [subcommand, f"./{path}" if path.startswith("-") else path] if path else [subcommand]


def _format_fields(instance: Any, skipped: tuple[str, ...]) -> Iterator[str]:
    """Yield an option for each field that differs from its default."""
    for field in sorted(fields(instance), key=lambda field: field.name != "source"):
        name, value = field.name, getattr(instance, field.name)
        if name in skipped or value == field.default:
            continue
        option = _OPTION_NAMES.get(name, "--" + name.replace("_", "-"))
        if name in _LIBRARY_ONLY_FIELDS:
            raise InputError(f"The command has no option for {name}={value!r}.")
        if is_dataclass(value):
            yield from _format_fields(value, skipped)
        elif name == "cluster_sizes":
            yield from (option, _format_sizes(value))
        elif isinstance(value, bool):
            yield option if value else option.replace("--", "--no-")
        elif (name, value) != ("random_state", DEFAULT_SEED):
            for item in value if isinstance(value, tuple | list) else [value]:
                yield from (option, _format_value(item))


def _format_value(value: Any) -> str:
    return "none" if value is None else str(value)


def _format_sizes(cluster_sizes: Any) -> str:
    """Return one CSV row, so that a name may contain a comma."""

    def format_range(size: Any) -> str:
        return "-".join(map(str, size)) if isinstance(size, tuple | list) else str(size)

    if isinstance(cluster_sizes, Mapping):
        cells = [f"{name}={format_range(size)}" for name, size in cluster_sizes.items()]
    else:
        cells = list(map(format_range, cluster_sizes))
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(cells)
    return row.getvalue()
