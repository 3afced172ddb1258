"""The pictures and the HTML report of a result."""

from faircut.backends.selection import create_backend
from faircut.constraints.groups import Attribute
from faircut.constraints.loads import select_attributes
from faircut.report import pictures
from faircut.report.page import render_page
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult


def render_report(result: ClusterResult, context: RunContext) -> str:
    """Return the report as HTML. It lists the warnings that ``context`` has emitted."""
    context.report_progress("Drawing the report")
    gallery, warnings = (
        create_gallery(result, context),
        list(map(str, context.warnings)),
    )
    return render_page(result.summary, result.problem.dataset, gallery, warnings)


def create_gallery(result: ClusterResult, context: RunContext) -> pictures.Gallery:
    """Return the pictures of the report, which are not drawn until they are rendered."""
    problem, summary = result.problem, result.summary
    nodes, table = problem.dataset.nodes, problem.table
    attributes = select_attributes(nodes, problem.parameters)
    clusters = Attribute(
        "Your clusters" if summary.plain else "", result.cluster_names, result.labels
    )
    labelings = [clusters]
    if summary.plain and result.plain_labels is not None:
        names = tuple(summary.plain.names)
        labelings.insert(0, Attribute("Plain, for comparison", names, result.plain_labels))

    graphs, proxies, structure = [], [], []
    if result.graph:
        backend = create_backend(result.graph, context)
        graphs = [pictures.create_graph_picture(backend, each, attributes) for each in labelings]
    shares = [
        [pictures.create_share_picture(each, attribute, nodes.sample_weight) for each in labelings]
        for attribute in attributes
    ]
    if table and table.columns:
        proxies = [pictures.find_proxies(table.columns, each) for each in nodes.attributes]
    if result.clustering and (embedding := result.clustering.embedding):
        eigenvalues = (result.clustering.choice or embedding).eigenvalues
        structure = pictures.create_embedding_pictures(embedding.vectors, eigenvalues, clusters)
    elif table:
        structure = [pictures.create_projection_picture(table.points, clusters)]
    return pictures.Gallery(graphs, shares, proxies, structure)
