"""Reading the files of a request into a problem that can be solved and evaluated repeatedly."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from faircut import io
from faircut.affinity.parameters import AffinityParameters
from faircut.backends.selection import create_device
from faircut.core.errors import InputError
from faircut.core.parameters import GRAPH_OBJECTIVES, ClusterParameters
from faircut.core.validation import validate_choice
from faircut.io.sources import get_format_suffix
from faircut.metrics.features import Columns, encode_columns
from faircut.runtime.context import RunContext
from faircut.service.requests import (
    DEFAULT_SEED,
    TABLE_AFFINITIES,
    ClusterRequest,
    ConstraintFiles,
    GraphRequest,
    TableRequest,
)

if TYPE_CHECKING:
    import polars as pl

    from faircut.preprocessing.plan import Plan


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """A table's cells, their encoding as ``matrix``, and the similarity of its rows."""

    cells: pl.DataFrame
    plan: Plan
    matrix: np.ndarray
    affinity: AffinityParameters

    @cached_property
    def points(self) -> np.ndarray:
        """The rows as coordinates whose Euclidean distances follow the metric."""
        from faircut.affinity.space import normalize_rows

        return normalize_rows(self.matrix) if self.affinity.metric == "cosine" else self.matrix

    @cached_property
    def columns(self) -> Columns:
        """The features in their own units."""
        return encode_columns(self.plan.read_values(self.cells))


@dataclass(frozen=True, eq=False)
class Problem:
    """Data with all of its constraints. ``departed_ids`` occur in the initial labels only."""

    dataset: io.Dataset
    parameters: ClusterParameters
    departed_ids: tuple[str, ...] = ()
    table: PreparedTable | None = None


@contextmanager
def open_problem(request: ClusterRequest, context: RunContext) -> Iterator[Problem]:
    """Like :func:`load_problem`, and stay connected to the request's Dask scheduler, if any."""
    with ExitStack() as stack:
        client = None
        if isinstance(request, GraphRequest) and request.scheduler:
            from faircut.backends.dask.workers import connect

            client = stack.enter_context(connect(request.scheduler))
        yield load_problem(request, context, client)


def load_problem(request: ClusterRequest, context: RunContext, client: Any = None) -> Problem:
    """Read every input of ``request``. With a Dask ``client``, its workers hold the edges."""
    parameters, files, table = request.parameters, request.constraint_files, None
    validate_constraint_inputs(parameters, request.source, files)
    create_device(parameters.device, context)  # fails before the files are read
    if isinstance(request, TableRequest):
        dataset, table = _load_table(request, context)
    else:
        validate_choice("objective", parameters.objective, GRAPH_OBJECTIVES)
        if not request.source.paths:
            raise InputError("Give an edge list, or a roster with --nodes.")
        columns = request.source.columns
        has_rule = columns.groups or columns.covariates or columns.pin or files.paths
        if not (request.source.edges or has_rule or parameters.has_size_limits):
            raise InputError(
                "There are no edges and no rules to form clusters by. Give an edge list, or a rule "
                "such as --group or --equal-sizes. To cluster by columns, use faircut table."
            )
        source = replace(request.source, directed=request.source.directed or parameters.directed)
        dataset = io.read_graph(source, context, client=client)
    problem = create_problem(dataset, parameters, files, request.source.options, context)
    return replace(problem, table=table)


def validate_constraint_inputs(
    parameters: ClusterParameters, source: io.GraphSource | io.TableSource, files: ConstraintFiles
) -> None:
    """Reject a parameter that has no effect without an input, before any file is read."""
    if parameters.max_moves is not None and not files.initial_labels:
        raise InputError("--max-moves has no effect without --initial-labels.")
    is_default = parameters.max_mean_difference == ClusterParameters.max_mean_difference
    if not is_default and not source.columns.covariates:
        raise InputError("--max-mean-difference has no effect without --balance-mean.")
    if isinstance(source, io.GraphSource) and not source.edges:
        is_directed = parameters.directed or source.directed
        if parameters.keep_a_neighbour or is_directed or source.edge_columns != io.EdgeColumns():
            raise InputError(
                "--keep-a-neighbour, --directed and the options for edge columns need edges. Give "
                "an edge list (in an audit, with --edges), or name columns with --choice."
            )


def create_problem(
    dataset: io.Dataset,
    parameters: ClusterParameters,
    files: ConstraintFiles,
    options: io.ReadOptions,
    context: RunContext,
) -> Problem:
    """Add the constraints in ``files`` to ``dataset``."""
    nodes, lines, departed_ids = dataset.nodes, list(dataset.summary_lines), list[str]()
    for name, values in nodes.covariates.items():
        if np.isnan(values).all():
            raise InputError(f"The column {name!r} of --balance-mean has no number.")
    arguments = dataset.ids, options, context
    if files.together:
        nodes = replace(nodes, must_link=io.read_pairs(files.together, *arguments, notes=lines))
    if files.apart:
        nodes = replace(nodes, cannot_link=io.read_pairs(files.apart, *arguments, notes=lines))
    if files.pins:
        pins, unknown_ids = io.read_initial_labels(files.pins, *arguments, notes=lines)
        if unknown_ids:
            raise InputError(f"{files.pins} pins {unknown_ids[0]!r}, which is not in the data.")
        pairs = zip(pins, nodes.pinned_labels or pins, strict=True)
        merged = [column_pin if pin is None else pin for pin, column_pin in pairs]
        nodes = replace(nodes, pinned_labels=merged)
    if files.initial_labels:
        labels, departed_ids = io.read_initial_labels(files.initial_labels, *arguments, notes=lines)
        nodes = replace(nodes, initial_labels=labels)
    seed = DEFAULT_SEED if parameters.random_state is None else parameters.random_state
    parameters = replace(parameters, directed=nodes.choices is not None, random_state=seed)
    return Problem(
        replace(dataset, nodes=nodes, summary_lines=lines), parameters, tuple(departed_ids)
    )


def _load_table(request: TableRequest, context: RunContext) -> tuple[io.Dataset, PreparedTable]:
    from faircut.preprocessing.features import CellError
    from faircut.preprocessing.plan import create_plan

    source = request.source
    validate_choice("affinity", request.affinity, TABLE_AFFINITIES)
    affinity = AffinityParameters(request.affinity, request.n_neighbors, metric=request.metric)
    dataset = io.read_table(source, context)
    table = dataset.table
    assert table is not None
    is_embedding = request.metric == "cosine" or get_format_suffix(source.path) == ".npy"
    context.report_progress("Encoding the columns")
    scale = request.scale or ("none" if is_embedding else "standard")
    try:
        plan = create_plan(
            table.cells,
            table.excluded,
            table.categorical,
            source.missing,
            table.describe_row,
            scale,
            table.decimal,
        )
        matrix = plan.transform(table.cells, table.describe_row)
    except InputError as error:
        if isinstance(cell := error.__cause__, CellError):
            row_number = table.row_numbers[cell.row_index]
            raise io.ReadError(str(error), table.path, row_number, cell.column) from None
        raise
    dataset = replace(
        dataset,
        input_summary=dataset.input_summary | {"columns": plan.to_dict()},
        summary_lines=[
            *dataset.summary_lines,
            *(f"{name}: {text}" for name, text in plan.describe().items()),
        ],
    )
    return dataset, PreparedTable(table.cells, plan, matrix, affinity)
