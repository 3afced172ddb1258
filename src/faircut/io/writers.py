"""Writers of labels and tables."""

import filecmp
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from faircut.core.errors import FaircutWarning, InputError
from faircut.io.atomic import open_atomic_writer
from faircut.io.datasets import Dataset
from faircut.runtime.context import RunContext

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
GRAPH_SUFFIXES = (".graphml", ".gexf")
MAX_SHEET_ROW_COUNT = 1_048_575
# "@ann" and "+44-20" cannot call a function, so they are written unchanged.
FORMULA_PATTERN = r"(?s)^(=.|[+\-@].*[(|!=])"
_PLAIN_NUMBER_PATTERN = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"


@dataclass(frozen=True)
class Sheet:
    """A worksheet. Cells are text, numbers or None. ``title`` is made valid and unique."""

    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]


def validate_row_capacity(path: Path, row_count: int) -> None:
    """Reject more rows than the format of ``path`` can hold."""
    if path.suffix.lower() == ".xlsx" and row_count > MAX_SHEET_ROW_COUNT:
        raise InputError(
            f"An Excel sheet holds {MAX_SHEET_ROW_COUNT:,} rows; got {row_count:,}. "
            "Write .csv or .parquet."
        )


def write_labels(
    path: Path, ids: pl.Series, labels: np.ndarray, context: RunContext, *, private: bool = False
) -> None:
    """Write the columns id and cluster. With ``private``, only the owner can read the file."""
    with open_atomic_writer(path, private=private) as file:
        _write_frame(file, path, pl.DataFrame({"id": ids, "cluster": labels}), (), context)


def write_clusters(
    path: Path,
    dataset: Dataset,
    labels: np.ndarray,
    context: RunContext,
    *,
    cluster_names: Sequence[str] | None = None,
    append_columns: bool = False,
    sheets: Sequence[Sheet] = (),
    private: bool = False,
) -> None:
    """Write each node's cluster in a format of TABLE_SUFFIXES or GRAPH_SUFFIXES.

    ``labels`` index ``cluster_names``, if given. ``append_columns`` includes the user's own
    columns. ``sheets`` follow the labels in a workbook, and are ignored by other formats.
    """
    clusters = pl.Series(labels)
    if cluster_names is not None:
        clusters = pl.Series(list(map(str, cluster_names))).gather(labels)
    frame = dataset.records if append_columns else dataset.ids.to_frame("id")
    frame = frame.with_columns(clusters.alias(_get_unique_name("cluster", frame.columns)))
    with open_atomic_writer(path, private=private) as file:
        if path.suffix.lower() in GRAPH_SUFFIXES:
            from faircut.io.graph_writers import write_graph

            write_graph(file, path.suffix.lower(), dataset, frame, context)
        else:
            _write_frame(file, path, frame, sheets, context)


def write_frames(frames: Mapping[Path, pl.DataFrame], context: RunContext, *, force: bool) -> None:
    """Write all of the files or none. A file with different content is replaced only by force."""
    with ExitStack() as stack:
        for path, frame in frames.items():
            file = stack.enter_context(open_atomic_writer(path))
            _write_frame(file, path, frame, (), context)
            file.flush()
            if not force and path.exists() and not filecmp.cmp(file.name, path, shallow=False):
                raise InputError(f"{path} exists with different content. Replace it with --force.")


def _write_frame(
    file: BinaryIO, path: Path, frame: pl.DataFrame, sheets: Sequence[Sheet], context: RunContext
) -> None:
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            frame.write_parquet(file)
            return
        if suffix == ".xlsx":
            validate_row_capacity(path, len(frame))
            labels = Sheet("labels", frame.columns, convert_sheet_cells(frame).iter_rows())
            file.write(_build_workbook([labels, *sheets], context))
        else:
            frame = _escape_formulas(path, frame.select(map(_flatten_column, frame)), context)
            frame.write_csv(file, separator="\t" if suffix == ".tsv" else ",")
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(str(error)) from None


def _flatten_column(column: pl.Series) -> pl.Series:
    """Convert dates, lists and other types that not every format holds to text."""
    if column.dtype.is_numeric() or column.dtype == pl.String:
        return column
    cells = [None if cell is None else str(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, pl.String)


def convert_sheet_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Return text and numbers. Text other than "id" becomes numbers if that loses nothing."""
    columns = list(map(_flatten_column, frame))
    for index, column in enumerate(columns):
        is_text = column.dtype == pl.String and column.name != "id"
        if is_text and column.str.contains(_PLAIN_NUMBER_PATTERN).all():
            columns[index] = column.cast(pl.Float64)
    return pl.DataFrame(columns)


def _escape_formulas(path: Path, frame: pl.DataFrame, context: RunContext) -> pl.DataFrame:
    texts = pl.concat([pl.Series(frame.columns), *frame.select(pl.col(pl.String))])
    formulas = texts.filter(texts.str.contains(FORMULA_PATTERN))
    if formulas.is_empty():
        return frame
    message = (
        f"In {path}, an apostrophe prevents a spreadsheet from evaluating {formulas[0]!r} as a "
        "formula. The formats .xlsx and .parquet need no apostrophe."
    )
    context.emit_warning(FaircutWarning(message))
    frame = frame.with_columns(pl.col(pl.String).str.replace(FORMULA_PATTERN, "'$1"))
    return frame.rename(lambda name: re.sub(FORMULA_PATTERN, r"'\1", name))


def _build_workbook(sheets: Sequence[Sheet], context: RunContext) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    # in_memory keeps the data out of the shared temporary directory.
    workbook = xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True})
    header_format = workbook.add_format({"bold": True})
    for sheet in sheets:
        title = re.sub(r"[\[\]:*?/\\]", "-", sheet.title)[:26].strip("'") or "sheet"
        worksheet = workbook.add_worksheet(_get_unique_name(title, workbook.sheetnames))
        # By default, strings are converted to formulas and links.
        worksheet.add_write_handler(str, type(worksheet).write_string)
        worksheet.write_row(0, 0, sheet.header, header_format)
        worksheet.freeze_panes(1, 0)
        for index, row in enumerate(sheet.rows, 1):
            context.raise_if_cancelled()
            worksheet.write_row(index, 0, row)
        worksheet.autofit(400)
    workbook.close()
    return content.getvalue()


def _get_unique_name(name: str, existing: Iterable[str]) -> str:
    used = set(map(str.lower, existing))
    candidates = chain([name], (f"{name} {number}" for number in count(2)))
    return next(each for each in candidates if each.lower() not in used)
