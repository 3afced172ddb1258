"""The evaluation of a stored result, with the user's moves and locks applied."""

from dataclasses import replace

import msgspec
import numpy as np
from msgspec import Struct

from faircut.constraints.groups import Attribute
from faircut.core.errors import InputError
from faircut.report.summary import ChoiceSummary, ClusterSummary, MethodSummary
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult, evaluate_labels, summarize_clusters
from faircut.service.loading import Problem
from faircut.service.project.document import Kind, Project, Result
from faircut.service.project.overrides import apply_locks
from faircut.service.project.roster import has_board


class CheckView(Struct):
    limit: str
    met: bool
    rule: str
    found: str
    subject: str | None
    cluster_met: list[bool]
    nodes: list[int]


class Review(Struct):
    """``is_stale`` means that the project's settings differ from those of the result."""

    kind: Kind
    is_stale: bool
    clusters: ClusterSummary
    plain: ClusterSummary | None
    checks: list[CheckView]
    choices: ChoiceSummary | None
    unmatched_nodes: list[int]
    moved_nodes: list[int] | None
    segments: list[list[str]] | None
    warnings: list[str]


class LoadedResult:
    """A result with its data. ``problem`` has the pins of the input files, and no locks."""

    def __init__(self, result: Result, problem: Problem, context: RunContext) -> None:
        if problem.dataset.ids.to_list() != result.ids:
            raise InputError("The stored result does not match its input files. Run it again.")
        self.result, self.problem = result, problem
        self._plain_labels = self._plain_summary = None
        if result.plain_labels:
            self._plain_labels = np.array(result.plain_labels)
            names = tuple(map(str, range(max(result.plain_labels) + 1)))
            clusters = Attribute("cluster", names, self._plain_labels)
            self._plain_summary = summarize_clusters(
                problem, clusters, problem.dataset.graph, context
            )

    def evaluate_project(self, project: Project, context: RunContext) -> ClusterResult:
        problem, dataset = self.problem, self.problem.dataset
        if project.locks:
            nodes = replace(dataset.nodes, pinned_labels=apply_locks(dataset, project.locks))
            problem = replace(problem, dataset=replace(dataset, nodes=nodes))
        labels = apply_moves(self.result, project.moves)
        evaluated = evaluate_labels(problem, labels, self.result.cluster_names, context)
        method = msgspec.convert(self.result.method, MethodSummary)
        summary = replace(evaluated.summary, method=method, plain=self._plain_summary)
        return replace(evaluated, summary=summary, plain_labels=self._plain_labels)

    def create_review(self, project: Project, context: RunContext) -> Review:
        evaluated = self.evaluate_project(project, context)
        summary, ids = evaluated.summary, self.problem.dataset.ids
        lists_nodes = has_board(self.problem.dataset)
        checks = [
            CheckView(
                check.limit,
                check.met,
                check.rule,
                check.found,
                check.subject,
                check.cluster_met.tolist(),
                check.nodes.tolist() if lists_nodes else [],
            )
            for check in evaluated.checks
        ]

        def find_nodes(selected_ids: list[str]) -> list[int]:
            return ids.is_in(selected_ids).arg_true().to_list()

        return Review(
            kind=self.result.settings.kind,
            is_stale=project.settings != self.result.settings,
            clusters=summary.clusters,
            plain=summary.plain,
            checks=checks,
            choices=summary.choices,
            unmatched_nodes=find_nodes(summary.choices.unmatched) if summary.choices else [],
            moved_nodes=find_nodes([move.id for move in summary.changes.moves])
            if summary.changes
            else None,
            segments=[
                [f"{trait.column}: {trait.text}" for trait in traits] for traits in summary.segments
            ]
            if summary.segments
            else None,
            warnings=self.result.warnings,
        )


def apply_moves(result: Result, moves: dict[int, int]) -> np.ndarray:
    labels = np.array(result.labels)
    if max(moves, default=0) >= len(labels) or max(moves.values(), default=0) >= len(
        result.cluster_names
    ):
        raise InputError("moves refers to a node or a cluster that the result does not have.")
    labels[list(moves)] = list(moves.values())
    return labels
