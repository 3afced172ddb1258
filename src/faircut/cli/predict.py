"""``faircut predict``."""

from typing import Annotated

import typer

from faircut.cli import options
from faircut.cli.flattening import flatten_options
from faircut.cli.input_options import DialectOptions
from faircut.cli.invocation import open_invocation
from faircut.cli.options import define_column, define_file
from faircut.io.sources import NodeColumns, TableSource
from faircut.service.requests import Outputs, PredictRequest


@flatten_options
def run_predict_command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A file from faircut table --save-model.")
    ],
    path: Annotated[str, typer.Argument(metavar="TABLE", help="The new rows.")],
    *,
    output: Annotated[
        str | None, define_file("-o", "--output", help="The labels: .csv, .tsv, .xlsx or .parquet.")
    ] = None,
    append_columns: options.AppendColumns = False,
    groups: Annotated[
        list[str] | None,
        define_column("--group", "A protected attribute. By default those of the model."),
    ] = None,
    id_column: options.IdColumn = None,
    nodes: Annotated[
        str | None, define_file("--nodes", help="The ids and groups of a .npy file's rows.")
    ] = None,
    sample_weight: Annotated[
        str | None, define_column("--sample-weight", "Weights that sizes and balance count.")
    ] = None,
    header: options.Header = None,
    dialect: DialectOptions,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Assign new rows to the clusters of a saved model, and report their balance.

    \b
    Example:
      faircut predict segments.faircut next_month.csv -o labels.csv
    """
    with open_invocation(as_json, jobs) as invocation:
        from faircut.cli.summary import format_summary
        from faircut.service.prediction import run_prediction

        columns = NodeColumns(id=id_column, groups=tuple(groups or ()), sample_weight=sample_weight)
        source = TableSource(
            path=path, nodes=nodes, columns=columns, header=header, options=dialect.create_options()
        )
        outputs = Outputs(labels=output, append_columns=append_columns)
        request = PredictRequest(model=model, source=source, outputs=outputs)
        result = run_prediction(request, invocation.context)
        dataset = result.problem.dataset
        invocation.print_result(result.summary, lambda summary: format_summary(summary, dataset))
