"""Exact integer tests of the balance bound."""

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.pipeline.parameters import BALANCE_DENOMINATOR, ProtocolParameters


def mark_balance_violations(
    table: Secret,
    parameters: ProtocolParameters,
    min_balance: float,
    max_count: int,
    margin: Secret | None = None,
) -> Secret:
    """Return a bit for each slack of `table`, of shape (…, clusters, groups), below `margin`.

    With count x, proportional count E and bound β, the slacks are x − βE, E − βx, and the
    cluster's number of nodes of known group minus 1. `max_count` bounds counts and margin.
    """
    known_counts = table.dot(parameters.same_attribute)
    known_totals = known_counts.sum(-2)
    # Multiplying by the total keeps everything in integers.
    actual, expected = table * known_totals, known_counts * table.sum(-2)
    numerator = round(min_balance * BALANCE_DENOMINATOR)
    slacks = [
        actual.scale(BALANCE_DENOMINATOR) - expected.scale(numerator),
        expected.scale(BALANCE_DENOMINATOR) - actual.scale(numerator),
    ]
    if margin is not None:
        slacks = [x - (margin * known_totals).scale(BALANCE_DENOMINATOR) for x in slacks]
        known_counts -= margin
    shared = table.arithmetic.reshare_all(*((slack, 0) for slack in slacks))
    bound = 3 * BALANCE_DENOMINATOR * max_count**2
    return concatenate([*shared, known_counts - 1], -1).is_negative(bound)
