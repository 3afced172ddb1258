"""The text that tells a member what it consents to."""

import textwrap
from collections.abc import Iterable, Iterator

from faircut.secure.channel.names import find_confusable_names
from faircut.secure.study.schema import Member, Study

_LINE_WIDTH = 96


def describe_study(study: Study) -> str:
    """Return the terms that are common to all members, and the fingerprint."""
    unit, parameters = "nodes" if study.kind == "graph" else "rows", study.parameters
    bounds = [f"at least {study.min_size:,} {unit}"] * (study.min_size > 1)
    if study.min_balance is not None:
        scope = " in each attribute" * (len(parameters.group_counts) > 1)
        bounds.append(f"a balance of at least {study.min_balance}{scope}")
    size = f"{'up to ' * bool(study.id_caps)}{study.n:,} {unit}"
    text = f"The study divides {size} into {study.k} clusters"
    if bounds:
        outcome = "opened anyway" if study.open_unmet else "withheld"
        text += f", each with {_join_items(bounds)}. If that fails, the labels are {outcome}."
    else:
        text += ". It sets no bound on their balance or size, so a cluster may single out a person."
    text += (
        f" It uses the Laplacian {study.laplacian!r}, the seed {study.seed} and up to "
        f"{study.most_products:,} products. If the solver does not converge, the labels are "
        f"{'opened anyway' if parameters.open_unconverged else 'withheld'}."
    )
    if study.id_caps:
        text += " The members' ids are matched privately, without a roster."
    if study.privacy:
        text += (
            f" The groups have differential privacy with epsilon {study.privacy.epsilon:g} and "
            f"delta {study.privacy.delta:g}."
        )
    if pair := find_confusable_names([member.name for member in study.members]):
        text += f" WARNING: {pair[0]!a} and {pair[1]!a} are different members."
    roles = [_describe_role(study, member) for member in study.members]
    return "\n".join(
        [_wrap_text(text), *map(_format_item, roles), f"Fingerprint: {study.fingerprint}"]
    )


def describe_consent(study: Study, index: int) -> str:
    """Return the terms, and what the member `index` discloses to whom."""
    member = study.members[index]
    parties = _join_items(party.name for party in study.members[:3] if party != member)
    items = [*_describe_protocol_leakage(study, member, parties), *_describe_labels(study, member)]
    caveats = (
        "Labels depend on all members' data and reveal something about it, more so in small "
        "clusters and over repeated runs. The members are trusted to run the program unmodified. "
        "It has had no external audit."
    )
    advice = (
        f"Confirm the fingerprint directly with each of {parties}, over a channel that you trust, "
        "after they have checked the study with their own keys. Nothing else proves that the cards "
        "in it are theirs."
    )
    lines = [
        describe_study(study),
        "",
        f"As {member.name}, you disclose:",
        *map(_format_item, items),
    ]
    return "\n".join([*lines, _wrap_text(caveats), _wrap_text(advice)])


def _describe_protocol_leakage(study: Study, member: Member, parties: str) -> Iterator[str]:
    public = ["the terms above", "your name, certificate and any address"]
    if study.roster_digest:
        public.append("a digest of the roster, against which a guess of all ids can be tested")
    if study.columns:
        public.append("the names, limits and categories of the columns")
    if study.group_names:
        public.append(f"the names of the groups ({_join_items(study.group_names)})")
    if study.max_weight is not None:
        public.append(f"that no weight is above {study.max_weight:g}")
    yield f"To anyone with the study file: {'; '.join(public)}."
    if study.is_supplier(member):
        yield (
            f"To {parties}: random shares of {_describe_inputs(study, member, 'your')}. One party "
            "learns nothing from its shares. Any two parties together can reconstruct them."
        )
    bits = ["at which checkpoint the solver converged"]
    bits += ["whether the union of the ids exceeds its limit"] * (study.n < sum(study.id_caps))
    bits += ["whether noisy counts show strongly skewed clusters"] * bool(study.privacy)
    bits += ["whether the bounds were met"] * study.parameters.has_bounds
    yield f"To the members, and to an observer of the network: {_join_items(bits)}."


def _describe_labels(study: Study, member: Member) -> Iterator[str]:
    for kind in ("all", "own"):
        if names := [x.name for x in study.members if x != member and x.labels == kind]:
            prefix = "each of " * (kind == "own" and len(names) > 1)
            yield f"To {prefix}{_join_items(names)}: {_describe_received_labels(study, kind)}."
    has_other_rows = 0 < member.row_count < study.n
    if has_other_rows and member.has_groups and not study.privacy:
        yield (
            "To the other holders of rows, by inference: something about the groups of your rows, "
            "on which their own labels depend. There is NO differential privacy; a study with "
            "--epsilon 1 has it."
        )
    if not (recipients := study.find_outside_recipients(member)):
        return
    prefix = f"To {_join_items(recipient.name for recipient in recipients)}, by inference:"
    if columns := study.get_columns(member):
        yield (
            f"{prefix} ESTIMATES OF YOUR COLUMNS ({_join_items(repr(x.name) for x in columns)}) "
            "for each person whose label they receive. A column that separates the clusters, such "
            "as one with two values, can be recovered almost exactly."
        )
    if member.edge_cap:
        yield f"{prefix} in which cluster a person has most edges, which may be yours."
    if study.get_id_cap(member):
        yield (
            f"{prefix} evidence that one of their people is also in your file, if that person's "
            "label cannot be explained by their own data. The matching itself reveals no overlap."
        )
    if member.has_groups and study.privacy:
        yield (
            f"{prefix} what a cluster's composition suggests about its members' groups. Changing "
            "one person's groups changes the probability of any result by a factor of at most "
            f"exp({study.privacy.epsilon:g}), plus {study.privacy.delta:g}. Repeated runs add up."
        )
    elif member.has_groups:
        cause = "Format 1 has no" if study.version == 1 else "This study waives"
        yield (
            f"{prefix} THE GROUPS OF SOME INDIVIDUALS. {cause} differential privacy. A recipient "
            "that knows much of the other data can cluster it without groups, and see who was "
            "moved for fairness. Those belong to the group that was overrepresented."
        )


def _describe_role(study: Study, member: Member) -> str:
    roles = [f"computes at {member.card.address}"] * (member in study.members[:3])
    if study.is_supplier(member):
        roles.append(f"supplies {_describe_inputs(study, member, 'its')}")
    roles.append(f"receives {_describe_received_labels(study, member.labels)}")
    return f"{member.name} {'; '.join(roles)}."


def _describe_received_labels(study: Study, kind: str) -> str:
    own = f"the labels of its own {'ids' if study.id_caps else 'rows'}"
    return {"none": "no labels", "own": own, "all": "all labels"}[kind]


def _describe_inputs(study: Study, member: Member, owner: str) -> str:
    caps = {"hashed ids": study.get_id_cap(member), "edges": member.edge_cap}
    inputs = [f"{owner} {name} (padded to {cap:,})" for name, cap in caps.items() if cap]
    if columns := study.get_columns(member):
        unit = f"{member.row_count:,} rows" if member.row_count else "values"
        inputs.append(f"{owner} {unit} of {_join_items(repr(column.name) for column in columns)}")
    inputs += [
        f"a protected attribute ({count} groups)" for count in study.get_group_counts(member)
    ]
    return _join_items(inputs)


def _join_items(items: Iterable[str]) -> str:
    *leading, last = items
    return f"{', '.join(leading)} and {last}" if leading else last


def _wrap_text(text: str, initial_indent: str = "") -> str:
    # A study is untrusted input, and must not control the terminal on which it is reviewed.
    text = "".join(character if character.isprintable() else "?" for character in text)
    indent = " " * len(initial_indent)
    return textwrap.fill(text, _LINE_WIDTH, initial_indent=initial_indent, subsequent_indent=indent)


def _format_item(text: str) -> str:
    return _wrap_text(text, "  - ")
