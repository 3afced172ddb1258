"""JSON-serializable descriptions of input files. Every path may have the form book.xlsx::Sheet."""

import re
from dataclasses import dataclass
from pathlib import Path

from faircut.core.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for the dialect of a file. None means that it is detected.

    ``delimiter`` is one character or "tab"; a space means any run of whitespace. ``decimal`` is
    "." or ",". ``skip_rows`` is the number of rows above the header.
    """

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if not re.fullmatch(r"[\t !#-~]", delimiter):
                raise InputError(f"--delimiter must be one character or 'tab'; got {delimiter!r}.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if (self.skip_rows or 0) < 0:
            raise InputError(f"--skip-rows must be a non-negative integer; got {self.skip_rows}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"--encoding {self.encoding!r} is not a text encoding.") from None


@dataclass(frozen=True, kw_only=True)
class NodeColumns:
    """Names of the per-node columns of a node file or a table."""

    id: str | None = None
    groups: tuple[str, ...] = ()
    pin: str | None = None
    covariates: tuple[str, ...] = ()
    sample_weight: str | None = None

    @property
    def names(self) -> list[str]:
        names = [self.id, *self.groups, self.pin, *self.covariates, self.sample_weight]
        return [name for name in names if name]


@dataclass(frozen=True, kw_only=True)
class EdgeColumns:
    """Names of the columns of an edge list. ``choices`` names those of a survey instead."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    unweighted: bool = False
    header: bool | None = None
    choices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.choices and (self.source is None) != (self.target is None):
            raise InputError("Give --source and --target together.")
        if self.choices and (self.target or self.weight):
            raise InputError("--choice cannot be combined with --target or --weight.")
        if self.weight and self.unweighted:
            raise InputError("Give either --weight or --unweighted, not both.")
        if self.header is False and (self.source or self.weight or self.choices):
            raise InputError("With --no-header, columns cannot be selected by name.")


@dataclass(frozen=True, kw_only=True)
class GraphSource:
    """An edge list, survey, matrix or graph file, and a node file. Either may be None.

    Without ``nodes``, ``columns`` refers to the node attributes of a graph file or to the other
    columns of a survey. With ``directed``, and for every survey, ``NodeData.choices`` is set.
    """

    edges: str | None = None
    nodes: str | None = None
    columns: NodeColumns = NodeColumns()
    edge_columns: EdgeColumns = EdgeColumns()
    directed: bool = False
    options: ReadOptions = ReadOptions()

    @property
    def paths(self) -> list[str]:
        return [path for path in (self.edges, self.nodes) if path]


@dataclass(frozen=True, kw_only=True)
class TableSource:
    """A table of features.

    ``nodes`` is an optional file with the ``columns`` for each row in order, which a .npy array
    cannot hold. ``missing`` lists further spellings of a missing value.
    """

    path: str
    nodes: str | None = None
    columns: NodeColumns = NodeColumns()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    header: bool | None = None
    options: ReadOptions = ReadOptions()

    @property
    def paths(self) -> list[str]:
        return [path for path in (self.path, self.nodes) if path]


def split_sheet_path(path: str | Path) -> tuple[Path, str | None]:
    """Split book.xlsx::Sheet into the file and the sheet name, which is None if absent."""
    file, separator, sheet_name = str(path).rpartition("::")
    if separator and file.lower().endswith(WORKBOOK_SUFFIXES):
        return Path(file), sheet_name
    return Path(path), None


def get_format_suffix(path: str | Path) -> str:
    """Return the lowercase suffix that names the format, ignoring .gz and a sheet name."""
    return Path(split_sheet_path(path)[0].name.lower().removesuffix(".gz")).suffix
