"""The limits and consistency rules of a study. msgspec checks the types."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

import msgspec

from faircut.core.errors import InputError
from faircut.core.validation import validate_choice, validate_positive_number
from faircut.secure.channel.documents import read_document
from faircut.secure.channel.names import find_confusable_names
from faircut.secure.linalg.eigensolver import CHECKPOINTS
from faircut.secure.pipeline.parameters import BALANCE_DENOMINATOR
from faircut.secure.study.schema import FORMAT_2_FIELDS, FORMAT_VERSION, Study

LAPLACIANS = ("auto", "normalized", "regularized")
# Within these limits no fixed-point number overflows.
MAX_NODE_COUNT, MAX_ROW_COUNT, MAX_EDGE_COUNT, MAX_ID_COUNT = (
    1_000_000,
    200_000,
    20_000_000,
    3_000_000,
)
MAX_CLUSTER_COUNT, MAX_COMBINATION_COUNT, MAX_MEMBER_COUNT = 32, 32, 64
MAX_NUMERIC_COLUMN_COUNT, MAX_CATEGORY_COUNT = 256, 2048
MAX_TIMEOUT_SECONDS = 86_400
_WAIVER = (
    "Or waive differential privacy with --group-privacy none; the recipients can then infer the "
    "groups of some individuals."
)


def read_study(path: str | Path) -> Study:
    """Read and validate a study file."""
    study = read_document(Path(path), "study", range(1, FORMAT_VERSION + 1), Study)
    validate_study(study)
    return study


def validate_study(study: Study) -> None:
    has_later_fields = any(getattr(study, name) for name in FORMAT_2_FIELDS)
    # The fingerprint of format 1 would not cover them.
    _require(study.version > 1 or not has_later_fields, "A study of format 1 has unknown fields.")
    _validate_members(study)
    _validate_data(study)
    _validate_matching(study)
    _validate_attributes(study)
    _validate_parameters(study)
    _validate_privacy(study)


def validate_types(study: Study) -> Study:
    """Return a study that was constructed in Python as it would be read from its file."""
    try:
        return msgspec.convert(msgspec.to_builtins(study, enc_hook=lambda x: x.item()), Study)
    except (msgspec.ValidationError, AttributeError) as error:
        raise InputError(f"A parameter of the study has the wrong type: {error}.") from None


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def _require_range(name: str, value: float, low: float, high: float) -> None:
    _require(low <= value <= high, f"{name} must be from {low:,} to {high:,}; got {value:,}.")


def _require_unique(name: str, values: Iterable[Hashable]) -> None:
    for value, count in Counter(values).items():
        _require(count == 1, f"{name} must be unique; got {value!r:.70} twice.")


def _validate_members(study: Study) -> None:
    members, names = study.members, [member.name for member in study.members]
    _require_range("The number of members", len(members), 3, MAX_MEMBER_COUNT)
    _require_unique("Member names", names)
    if study.version > 1 and (pair := find_confusable_names(names)):
        raise InputError(f"The member names {pair[0]!a} and {pair[1]!a} could be confused.")
    _require(len({x.card.certificate for x in members}) == len(members), "Two members share a key.")
    _require(len(study.id_caps) in (0, len(members)), "id_caps must have one entry per member.")
    for index, member in enumerate(members):
        name = member.name
        _require(index > 2 or member.card.address, f"{name} is a party, but has no address.")
        _require_range(f"--edges of {name}", member.edge_cap, 0, MAX_EDGE_COUNT)
        _require_range(f"--rows of {name}", member.row_count, 0, MAX_ROW_COUNT)
        has_own_labels = member.row_count or study.get_id_cap(member)
        _require(
            has_own_labels or member.labels != "own", f"{name} has no --ids or --rows to label."
        )
        has_role = index < 3 or study.is_supplier(member) or member.labels != "none"
        _require(has_role, f"{name} neither computes, supplies data nor receives labels.")
    _require_unique("Party addresses", [member.card.address for member in members[:3]])
    _require(any(member.labels != "none" for member in members), "No member receives the labels.")


def _validate_data(study: Study) -> None:
    kind, members, columns = study.kind, study.members, study.columns
    row_count = sum(member.row_count for member in members)
    _require(
        not (columns or row_count) if kind == "graph" else columns,
        "A study has either edges (--edges), or the columns of a table (--number, --category).",
    )
    max_count = MAX_NODE_COUNT if kind == "graph" else MAX_ROW_COUNT
    _require_range("The number of nodes or rows", study.n, 4, max_count)
    _require_range("The sum of --edges", sum(x.edge_cap for x in members), 0, MAX_EDGE_COUNT)
    _require(row_count in (0, study.n), f"The rows add up to {row_count:,}, but n is {study.n:,}.")
    if study.max_weight is not None:
        _require(kind == "graph", "--max-weight does not apply to a table.")
        validate_positive_number("--max-weight", study.max_weight)

    _require_unique("Column names", [column.name for column in columns])
    holders = [None] if kind == "rows" else [member.name for member in members]
    for column in columns:
        _require(
            column.holder in holders,
            f"Either name the holder of each column, as in {column.name + '@MEMBER'!r}, or name "
            "none and give each member's --rows.",
        )
        validate_positive_number(f"The limit of {column.name!r}", column.limit)
        _require_unique(f"The categories of {column.name!r}", column.categories)
    category_counts = [len(column.categories) for column in columns]
    _require_range("The number of --number", category_counts.count(0), 0, MAX_NUMERIC_COLUMN_COUNT)
    _require_range("The number of categories", sum(category_counts), 0, MAX_CATEGORY_COUNT)


def _validate_matching(study: Study) -> None:
    sources = [study.roster_digest is not None, bool(study.id_caps), study.kind == "rows"]
    _require(sum(sources) == 1, "Give exactly one of --nodes (a roster), --ids and --rows.")
    if not study.id_caps:
        return
    for member, cap in zip(study.members, study.id_caps, strict=True):
        _require_range(f"--ids of {member.name}", cap, 0, MAX_ID_COUNT)
        has_data = member.edge_cap or member.has_groups or study.get_columns(member)
        _require(cap or not has_data, f"{member.name} supplies data, so it needs --ids.")
        _require(member.labels != "all", "With --ids, members receive only their own labels.")
    _require_range("The sum of --ids", sum(study.id_caps), 0, MAX_ID_COUNT)
    _require_range("--max-union", study.n, max(study.id_caps), sum(study.id_caps))


def _validate_attributes(study: Study) -> None:
    attributes, members = study.protected_attributes, study.members
    counts = [attribute.group_count for attribute in attributes]
    for count in counts:
        _require_range("The number of groups", count, 2, MAX_COMBINATION_COUNT)
    _require_range("The number of group combinations", math.prod(counts), 1, MAX_COMBINATION_COUNT)
    _require(study.n_groups == sum(counts), f"n_groups must be {sum(counts)}.")
    is_split_by_rows = study.kind == "rows"
    # The shares are concatenated in the order of the members.
    holders = [x.name for x in members for _ in study.get_group_counts(x)]
    _require(
        [x.holder for x in attributes] == ([None] * len(counts) if is_split_by_rows else holders)
        and len(study.group_names) == study.n_groups * is_split_by_rows
        and all(x.has_groups == bool(study.get_group_counts(x)) for x in members),
        "In a split by rows, list the groups with --group-names. Otherwise, give their holder with "
        "--groups MEMBER=COUNT.",
    )
    for index, count in enumerate(counts):
        _require_unique("Group names", study.group_names[sum(counts[:index]) :][:count])


def _validate_parameters(study: Study) -> None:
    _require_range("k", study.k, 2, min(MAX_CLUSTER_COUNT, study.n - max(study.n_groups, 2)))
    _require_range("--min-size", study.min_size, 1, study.n // study.k)
    _require_range("--max-products", study.most_products, 2, CHECKPOINTS[-1])
    _require_range("--seed", study.seed, 0, 2**63)
    validate_positive_number("--timeout", study.timeout)
    _require_range("--timeout", study.timeout, 0, MAX_TIMEOUT_SECONDS)
    laplacians = LAPLACIANS if study.kind == "graph" else LAPLACIANS[:2]
    validate_choice("--laplacian", study.laplacian, laplacians)
    if (balance := study.min_balance) is not None:
        _require(study.n_groups, "--min-balance requires a protected attribute.")
        _require(
            0 < balance <= 1
            and balance == round(balance * BALANCE_DENOMINATOR) / BALANCE_DENOMINATOR,
            f"--min-balance must be above 0 and at most 1, with up to 3 decimals; got {balance}.",
        )


def _validate_privacy(study: Study) -> None:
    if study.privacy is None:
        return
    _require_range("--epsilon", study.privacy.epsilon, 0.05, 10)
    _require_range("--delta", study.privacy.delta, 1e-9, 1e-3)
    _require(study.n_groups, "--epsilon and --delta require a protected attribute.")
    if study.min_balance is None:
        raise InputError(f"Differential privacy for the groups requires --min-balance. {_WAIVER}")
    attributes = study.protected_attributes
    required_slack = study.privacy.compute_required_slack(len(attributes))
    caps = {member.name: study.get_id_cap(member) for member in study.members}
    for attribute in attributes:
        known_count = caps.get(attribute.holder or "") or study.n
        mean_count = known_count / (study.k * attribute.group_count)
        slack = round((1 - study.min_balance) * mean_count, 6)
        _require(
            slack >= required_slack,
            "The clusters are too small for differential privacy: each has about "
            f"{mean_count:,.0f} members of a group, so --min-balance {study.min_balance} leaves a "
            f"slack of {slack:,.1f}, and epsilon={study.privacy.epsilon:g} requires "
            f"{required_slack}. Use fewer clusters, a lower --min-balance or a larger --epsilon, "
            f"or give labels only to the holder of the groups. {_WAIVER}",
        )
