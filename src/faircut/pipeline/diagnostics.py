"""Checks and warnings that every kind of fit shares."""

from collections.abc import Sequence

from faircut.constraints.groups import Attribute
from faircut.core.errors import ConvergenceWarning, FaircutWarning, InputError
from faircut.runtime.context import RunContext
from faircut.spectral.solve import Embedding


def validate_cluster_count(node_count: int, cluster_count: int) -> None:
    if cluster_count > node_count:
        raise InputError(f"{node_count:,} nodes cannot form {cluster_count:,} clusters.")


def warn_about_single_groups(attributes: Sequence[Attribute], context: RunContext) -> None:
    for attribute in attributes:
        if len(attribute.values) == 1:
            message = (
                f"{attribute.name!r} has only one group, {attribute.values[0]!r}, so min_balance "
                "does not constrain it."
            )
            context.emit_warning(FaircutWarning(message))


def warn_if_not_converged(embedding: Embedding, context: RunContext) -> None:
    if not embedding.converged:
        message = (
            f"The {embedding.solver} eigensolver had not converged after "
            f"{embedding.product_count:,} products, which may lower the quality of the clusters. "
            "Try another eigen_solver."
        )
        context.emit_warning(ConvergenceWarning(message))
