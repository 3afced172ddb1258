"""The stored schemas of a project and its results. Field names are part of the file format.

Documents come from the browser and from project files. Every field that becomes part of a path
is restricted to one safe path segment.
"""

import ntpath
import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters

FORMAT_VERSION = 1
MAX_UPLOAD_BYTES = 256 << 20
MAX_FILE_NAME_BYTES = 200
ID_PATTERN = r"\A[0-9a-f]{16}\Z"
SHEET_NAME_PATTERN = r"\A[^/\\:]+\Z"

type Id = Annotated[str, Meta(pattern=ID_PATTERN)]
type SheetName = Annotated[str, Meta(pattern=SHEET_NAME_PATTERN)]
type Count = Annotated[int, Meta(ge=0, lt=2**53)]
type Kind = Literal["placement", "table", "network"]
type TableRole = Literal[
    "nodes", "edges", "vectors", "together", "apart", "initial_labels", "unused"
]
type ColumnRole = Literal[
    "id", "name", "group", "covariate", "choice", "pin", "sample_weight",
    "feature", "category", "source", "target", "weight", "ignore",
]  # fmt: skip
type Pair = tuple[str, str]


class Document(Struct, frozen=True, forbid_unknown_fields=True):
    """Base class. An unknown field is an error, so that no setting is silently dropped."""


class FileReference(Document, frozen=True):
    digest: Id
    name: str

    def __post_init__(self) -> None:
        if self.name != sanitize_file_name(self.name):
            raise ValueError(f"name must be a plain file name; got {self.name!r}")


class Table(Document, frozen=True):
    """One file, or one sheet of a workbook, and what it and each of its columns are used for."""

    file: FileReference
    sheet: SheetName | None = None
    role: TableRole = "unused"
    header: bool | None = None
    columns: dict[str, ColumnRole] = {}

    def find_columns(self, *roles: ColumnRole) -> tuple[str, ...]:
        return tuple(name for name, role in self.columns.items() if role in roles)

    def find_column(self, role: ColumnRole) -> str | None:
        return next(iter(self.find_columns(role)), None)


class Reading(Document, frozen=True):
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: Count | None = None
    missing: tuple[str, ...] = ()
    unweighted: bool = False
    directed: bool = False


class NamedCluster(Document, frozen=True):
    name: str
    min_size: Count
    max_size: Count


class PairEdits(Document, frozen=True):
    """Differences from the pairs in the input files."""

    added: tuple[Pair, ...] = ()
    removed: tuple[Pair, ...] = ()


class Rules(Document, frozen=True):
    """``named_clusters``, unless empty, replaces the cluster count and the common size limits."""

    cluster_count: Count | Literal["auto"] = 4
    named_clusters: tuple[NamedCluster, ...] = ()
    equal_sizes: bool = False
    min_size: Count | None = None
    max_size: Count | None = None
    min_balance: float | None = ClusterParameters.min_balance
    combine_groups: bool = False
    max_mean_difference: float = ClusterParameters.max_mean_difference
    keep_a_neighbour: bool = False
    max_moves: Count | None = None
    together: PairEdits = PairEdits()
    apart: PairEdits = PairEdits()


class Method(Document, frozen=True):
    objective: str = ClusterParameters.objective
    resolution: float = ClusterParameters.resolution
    preset: str = ClusterParameters.preset
    laplacian: str = ClusterParameters.laplacian
    solver: str = ClusterParameters.eigen_solver
    device: str = ClusterParameters.device
    seed: Count = 0
    compare: bool = True
    affinity: str = "nearest_neighbors"
    neighbor_count: Count | None = None
    metric: str = "euclidean"
    scale: str | None = None


class Settings(Document, frozen=True):
    kind: Kind = "placement"
    tables: tuple[Table, ...] = ()
    reading: Reading = Reading()
    rules: Rules = Rules()
    method: Method = Method()

    def find_table(self, role: TableRole) -> Table | None:
        return next((table for table in self.tables if table.role == role), None)


class Project(Document, frozen=True):
    """Everything that the user edits.

    Attributes
    ----------
    revision : int
        Incremented by each save, to detect concurrent edits.
    locks : dict
        Cluster name by node id. It overrides the pin column, and None releases a pin.
    moves : dict
        Label by node index, for the nodes that were moved by hand since the result was computed.
    """

    format_version: int = FORMAT_VERSION
    revision: Count = 0
    name: Annotated[str, Meta(max_length=200)] = "Untitled project"
    settings: Settings = Settings()
    locks: dict[str, str | None] = {}
    result_id: Id | None = None
    moves: dict[Count, Count] = {}


class Result(Document, frozen=True, kw_only=True):
    """One run. ``labels`` follow ``ids``, and ``method`` is that of the command's JSON output."""

    format_version: int = FORMAT_VERSION
    settings: Settings
    ids: list[str]
    cluster_names: list[str]
    labels: list[Count]
    plain_labels: list[Count] | None
    method: dict[str, Any]
    warnings: list[str]

    def __post_init__(self) -> None:
        # Compiled kernels index by label without a bounds check.
        for labels, limit in [
            (self.labels, len(self.cluster_names)),
            (self.plain_labels or self.labels, len(self.ids)),
        ]:
            if len(labels) != len(self.ids) or max(labels, default=0) >= limit:
                raise ValueError("labels do not match ids and cluster_names")


class RunJob(Document, frozen=True, tag="run"):
    """With ``replan``, move as few nodes as possible from the current placement."""

    replan: bool = False
    seed: Count | None = None

    def apply_seed(self, project: Project) -> Project:
        """Return ``project`` with the seed of this job, if it has one."""
        if self.seed is None:
            return project
        method = replace(project.settings.method, seed=self.seed)
        return replace(project, settings=replace(project.settings, method=method))


class SweepJob(Document, frozen=True, tag="sweep"):
    min_cluster_count: Annotated[int, Meta(ge=1)]
    max_cluster_count: Annotated[int, Meta(ge=1, le=10_000)]
    min_balances: tuple[float, ...]


type JobRequest = RunJob | SweepJob


class _Versioned(Struct):
    format_version: int


def decode_document[T: (Project, Result)](content: bytes, schema: type[T]) -> T:
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version != FORMAT_VERSION:
            raise InputError(
                f"The project has format version {version}, but this release of faircut reads "
                f"version {FORMAT_VERSION}. Upgrade faircut."
            )
        return msgspec.json.decode(content, type=schema)
    except msgspec.DecodeError as error:
        raise InputError(f"Invalid project: {error}.") from None


def sanitize_file_name(name: str) -> str:
    """Return a name that is one valid path segment on every system, and keeps its suffix."""
    name = re.sub(r"[^\w .()+-]", "_", ntpath.basename(name))
    name = name.encode()[-MAX_FILE_NAME_BYTES:].decode(errors="ignore")
    name = name.lstrip(". -").rstrip(". ") or "file"
    return f"_{name}" if ntpath.isreserved(name) else name
