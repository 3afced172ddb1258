"""The job behind ``faircut predict``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from faircut import io
from faircut.constraints.group_encoding import recode_groups
from faircut.constraints.groups import Attribute
from faircut.core.errors import FaircutWarning, InputError
from faircut.core.parameters import ClusterParameters
from faircut.io.model_file import read_model
from faircut.pipeline.model import Model
from faircut.pipeline.prediction import EdgePredictor
from faircut.preprocessing.groups import encode_text_column
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult, evaluate_labels
from faircut.service.loading import Problem
from faircut.service.outputs import validate_outputs, write_outputs
from faircut.service.requests import PredictRequest


def run_prediction(request: PredictRequest, context: RunContext) -> ClusterResult:
    """Label new rows. The summary covers those rows, and the clusters that received any."""
    source, groups = request.source, request.source.columns.groups
    validate_outputs(request.outputs, [request.model, *source.paths])
    model = read_model(Path(request.model))
    if isinstance(model.predictor, EdgePredictor):
        raise InputError(f"{request.model} was fitted on a graph, so it cannot score a table.")
    # A few new rows need not form valid groups by themselves, so the reader must not check them.
    dataset = io.read_table(replace(source, columns=replace(source.columns, groups=())), context)
    balanced = _read_model_attributes(dataset, model, context)
    matrix = _encode_rows(dataset, model, groups)
    is_complete = len(balanced) == len(model.attribute_names)
    nodes = replace(dataset.nodes, attributes=balanced if is_complete else ())
    present, labels = np.unique(model.predict_labels(matrix, nodes, context), return_inverse=True)

    attributes = {io.normalize_name(name): _read_attribute(dataset, name) for name in groups}
    attributes |= {io.normalize_name(each.name): each for each in balanced}
    nodes = replace(nodes, attributes=[each for each in attributes.values() if each.counts.any()])
    dataset = replace(dataset, nodes=nodes)
    if balanced and is_complete and (bound := model.parameters.min_balance):
        note = f"The bound of {bound:g} applies to the fitted and the new rows together."
        dataset = replace(
            dataset, summary_lines=[*dataset.summary_lines, f"{note} Below are the new rows alone."]
        )
    problem = Problem(dataset, ClusterParameters("auto", min_balance=None))
    names = model.cluster_names or range(model.cluster_count)
    result = evaluate_labels(problem, labels, [names[index] for index in present], context)
    return write_outputs(result, request.outputs, context)


def _read_model_attributes(
    dataset: io.Dataset, model: Model, context: RunContext
) -> list[Attribute]:
    """Return those of the model's attributes that the table has, and warn about the others."""
    attributes, keys = [], set(map(io.normalize_name, dataset.records.columns))
    for name, values in model.membership.groups.items():
        if io.normalize_name(name) in keys:
            attribute = _read_attribute(dataset, name)
            recoded, unmatched = recode_groups(attribute, values)
            attributes.append(attribute if unmatched else recoded)
        else:
            message = (
                f"{dataset.name} has no column {name!r}, which the model balances, so the new rows "
                "are assigned without the bound on the balance."
            )
            context.emit_warning(FaircutWarning(message))
    return attributes


def _read_attribute(dataset: io.Dataset, name: str) -> Attribute:
    cells = _find_column(dataset, name).cast(pl.String)
    return encode_text_column(name, cells, is_complete=False)


def _find_column(dataset: io.Dataset, name: str) -> pl.Series:
    for column in dataset.records:
        if io.normalize_name(column.name) == io.normalize_name(name):
            return column
    columns = ", ".join(map(repr, dataset.records.columns[:50]))
    raise InputError(f"{dataset.name} has no column {name!r}. Its columns are {columns}.")


def _encode_rows(dataset: io.Dataset, model: Model, groups: Sequence[str]) -> np.ndarray:
    """Apply the model's plan. A model fitted on a matrix has none, and takes plain numbers."""
    table = dataset.table
    assert table is not None
    if model.plan:
        return model.plan.transform(table.cells, table.describe_row)
    excluded = set(map(io.normalize_name, [*table.excluded, *groups, *model.attribute_names]))
    names = model.feature_names or [
        name for name in table.cells.columns if io.normalize_name(name) not in excluded
    ]
    if len(names) != model.feature_count:
        raise InputError(
            f"The model takes {model.feature_count:,} columns; {dataset.name} has {len(names):,}."
        )
    columns = [_find_column(dataset, name).cast(pl.Float64, strict=False) for name in names]
    matrix = pl.DataFrame(columns).to_numpy()
    for row, column in np.argwhere(~np.isfinite(matrix))[:1].tolist():
        raise InputError(f"{table.describe_row(row)} has no number in {names[column]!r}.")
    return matrix
