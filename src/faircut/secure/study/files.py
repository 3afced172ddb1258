"""Read a member's own files, validate them against the study, and encode them as integers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from faircut import io
from faircut.constraints.group_encoding import BLANK_GROUP
from faircut.core.errors import FaircutWarning, InputError
from faircut.graph.structure import Graph
from faircut.runtime.context import RunContext
from faircut.secure.pipeline.degrees import MIN_WEIGHT, WEIGHT_FRAC_BITS
from faircut.secure.study.columns import encode_columns, encode_named_groups
from faircut.secure.study.ids import (
    compute_id_hashes,
    compute_roster_digest,
    compute_roster_indexes,
)
from faircut.secure.study.packets import MemberData
from faircut.secure.study.schema import Member, Study


@dataclass(frozen=True, kw_only=True)
class Files:
    """The location of a member's own data.

    Attributes
    ----------
    nodes : path, optional
        The roster, in any order. With private matching: the member's own ids, to which those in
        ``edges`` are added.
    edges : path, optional
    table : path, optional
        The member's rows or columns. It also provides the ids.
    group : str or sequence of str, optional
        The columns of ``table``, or else of ``nodes``, with the member's protected attributes, in
        the order of the study.
    id_column : str, optional
    edge_columns : faircut.io.EdgeColumns
    missing : sequence of str
        Additional markers of a missing value among numbers.
    options : faircut.io.ReadOptions
    """

    nodes: str | Path | None = None
    edges: str | Path | None = None
    table: str | Path | None = None
    group: str | Sequence[str] | None = None
    id_column: str | None = None
    edge_columns: io.EdgeColumns = field(default_factory=io.EdgeColumns)
    missing: Sequence[str] = ()
    options: io.ReadOptions = field(default_factory=io.ReadOptions)

    @property
    def paths(self) -> list[str | Path]:
        return [path for path in (self.nodes, self.edges, self.table) if path]

    @property
    def group_columns(self) -> tuple[str, ...]:
        return (self.group,) if isinstance(self.group, str) else tuple(self.group or ())


def load_member_data(
    study: Study, member: Member, files: Files, context: RunContext, needs_data: bool = True
) -> tuple[pl.Series, MemberData]:
    """Return a member's ids and data. Without `needs_data`, edges and groups are optional."""
    _validate_options(study, member, files, needs_data)
    if not files.paths:
        return pl.Series([], dtype=pl.String), MemberData()
    dataset = read_dataset(files, study.kind == "rows", bool(study.id_caps), context)
    return dataset.ids, encode_dataset(study, member, files, dataset, context)


def read_dataset(
    files: Files, is_split_by_rows: bool, allow_unlisted: bool, context: RunContext
) -> io.Dataset:
    # In a split by rows a file holds only some people, so its groups are encoded by name instead.
    groups = () if is_split_by_rows else files.group_columns
    columns = io.NodeColumns(id=files.id_column, groups=groups)
    if files.table:
        ignore = files.group_columns if is_split_by_rows else ()
        table = io.TableSource(
            path=str(files.table),
            columns=columns,
            ignore=ignore,
            header=True,
            options=files.options,
        )
        return io.read_table(table, context)
    graph = io.GraphSource(
        edges=str(files.edges) if files.edges else None,
        nodes=str(files.nodes) if files.nodes else None,
        columns=columns,
        edge_columns=files.edge_columns,
        options=files.options,
    )
    return io.read_graph(graph, context, allow_unlisted=allow_unlisted)


def encode_dataset(
    study: Study, member: Member, files: Files, dataset: io.Dataset, context: RunContext
) -> MemberData:
    arrays = _encode_ids(study, member, dataset, files.paths[0])
    if files.group_columns and member.row_count:
        assert dataset.table is not None
        names = iter(study.group_names)
        pairs = zip(files.group_columns, study.get_group_counts(member), strict=True)
        blocks = [encode_named_groups(dataset.table, x, tuple(islice(names, n))) for x, n in pairs]
        arrays["groups"] = np.vstack(blocks)
    elif files.group_columns:
        arrays["groups"] = _encode_groups(study, member, dataset, context)
    if dataset.table:
        arrays |= encode_columns(dataset.table, study.get_columns(member), files.missing, context)
    data = MemberData(**arrays)
    if files.edges:
        assert dataset.graph is not None
        endpoints, weights = extract_edges(dataset.graph)
        quantized = _quantize_weights(study, member, weights, files.edges)
        data = replace(data, endpoints=endpoints, weights=quantized)
    return data


def extract_edges(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Return the endpoints of shape (2, edge_count), and the weights in the file's unit."""
    upper = sparse.triu(graph.to_scipy(), 1, format="coo")
    return np.array(upper.coords), upper.data * graph.weight_unit


def _validate_options(study: Study, member: Member, files: Files, needs_data: bool) -> None:
    has_table = bool(study.get_columns(member))
    accepts_nodes = not has_table and study.kind != "rows"
    needs_ids = study.is_supplier(member) or member.labels == "all"
    has_ids_in_edges = study.id_caps and files.edges and not files.group_columns
    for option, is_given, is_accepted, is_required in [
        ("--table", files.table, has_table, True),
        ("--edges", files.edges, member.edge_cap, needs_data),
        ("--group", files.group_columns, member.has_groups, needs_data),
        ("--nodes", files.nodes, accepts_nodes, needs_ids and not has_ids_in_edges),
    ]:
        if is_accepted and is_required and not is_given:
            raise InputError(f"The study expects {option} from {member.name}.")
        if is_given and not is_accepted:
            raise InputError(f"The study takes no {option} from {member.name}.")
    expected_count = len(study.get_group_counts(member))
    if len(set(files.group_columns)) not in (0, expected_count):
        raise InputError(
            f"The study expects {expected_count} distinct --group from {member.name}; got "
            f"{', '.join(map(repr, files.group_columns))}."
        )


def _encode_ids(
    study: Study, member: Member, dataset: io.Dataset, path: str | Path
) -> dict[str, np.ndarray]:
    ids = dataset.ids
    if member.row_count:
        if len(ids) != member.row_count:
            raise InputError(
                f"{path} has {len(ids):,} rows, but the study expects {member.row_count:,} from "
                f"{member.name}."
            )
        return {"indexes": np.arange(len(ids)), "id_hashes": compute_id_hashes(ids, study.salt)}
    validate_unique_ids(dataset, path)
    if study.id_caps:
        if len(ids) > study.get_id_cap(member):
            raise InputError(
                f"{path} has {len(ids):,} ids, but the study allows {member.name} "
                f"{study.get_id_cap(member):,}."
            )
        return {"id_hashes": compute_id_hashes(ids, study.salt)}
    if len(ids) != study.n:
        raise InputError(f"{path} has {len(ids):,} ids, but the study's roster has {study.n:,}.")
    if compute_roster_digest(ids, study.salt) != study.roster_digest:
        raise InputError(f"The ids in {path} are not those of the study's roster.")
    return {"indexes": compute_roster_indexes(ids)}


def validate_unique_ids(dataset: io.Dataset, path: str | Path) -> None:
    if dataset.table and not dataset.table.id_column:
        raise InputError(f"{path} has no column 'id' to match rows by. Name it with --id.")
    repeated = dataset.ids.filter(io.normalize_ids(dataset.ids).is_duplicated())
    if len(repeated := repeated.unique(maintain_order=True)):
        raise InputError(
            f"{path} repeats {len(repeated):,} ids: {io.format_examples(repeated)}. In a split by "
            "columns, each row needs a unique id."
        )


def _encode_groups(
    study: Study, member: Member, dataset: io.Dataset, context: RunContext
) -> np.ndarray:
    blocks = []
    pairs = zip(dataset.nodes.attributes, study.get_group_counts(member), strict=True)
    for attribute, count in pairs:
        if not 0 < len(attribute.values) <= count:
            raise InputError(
                f"{attribute.name!r} in {dataset.name} has {len(attribute.values):,} groups, but "
                f"the study is for {count}."
            )
        # Otherwise one person's value could renumber the groups, or turn all blanks into a group.
        value_count = len(set(attribute.values) - {BLANK_GROUP})
        if study.privacy and value_count != count:
            raise InputError(
                f"With differential privacy, {attribute.name!r} in {dataset.name} must have "
                f"exactly the study's {count} groups; got {value_count}. An empty cell is an "
                "unknown group, so write out a value such as 'no'."
            )
        blocks.append(np.arange(count)[:, None] == attribute.codes)
        if study.privacy and study.min_balance:
            min_count = blocks[-1].sum(axis=1).min()
            slack = study.privacy.compute_required_slack(len(study.protected_attributes))
            if (1 - study.min_balance) * min_count < study.k * slack:
                message = (
                    f"The smallest of the {count} groups of {attribute.name!r} has {min_count:,} "
                    f"members. With differential privacy, {study.k} clusters need about "
                    f"{study.k * slack / (1 - study.min_balance):,.0f}, so the run is likely to "
                    "end without labels."
                )
                context.emit_warning(FaircutWarning(message))
    return np.vstack(blocks)


def _quantize_weights(
    study: Study, member: Member, weights: np.ndarray, path: str | Path
) -> np.ndarray | None:
    if len(weights) > member.edge_cap:
        raise InputError(
            f"{path} has {len(weights):,} distinct edges, but the study allows {member.name} "
            f"{member.edge_cap:,}."
        )
    low, high, limit = weights.min(), weights.max(), study.max_weight
    if limit is None:
        if not low == high == 1:
            raise InputError(
                f"{path} has weights, or repeated edges that add up, but the study is unweighted. "
                "Ignore them with --unweighted, or agree on a study with --max-weight."
            )
        return None
    if high > limit * (1 + 1e-12) or low < MIN_WEIGHT * limit * (1 - 1e-12):
        raise InputError(
            f"The weights in {path} range from {low:g} to {high:g}, but must lie between the "
            f"study's limit, {limit:g}, and 1/{1 / MIN_WEIGHT:.0f} of it. Remove the "
            "lowest-weight edges, or compress the range, for example with a logarithm."
        )
    integers = (weights / limit * 2**WEIGHT_FRAC_BITS).astype(np.int64)
    return integers.clip(max=2**WEIGHT_FRAC_BITS - 1) | 1  # a route needs odd weights
