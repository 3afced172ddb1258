"""Downloads, pictures and the equivalent command for a stored result."""

import shlex
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from faircut.core.errors import InputError
from faircut.core.validation import validate_choice
from faircut.pipeline.sweep import SweepPoint
from faircut.runtime.context import RunContext
from faircut.service.command_line import format_command
from faircut.service.evaluation import ClusterResult
from faircut.service.outputs import write_outputs
from faircut.service.project.archive import create_zip
from faircut.service.project.directory import ProjectDirectory
from faircut.service.project.document import Settings
from faircut.service.project.overrides import find_generated_files
from faircut.service.project.request import RequestBuilder
from faircut.service.project.roster import find_name_columns
from faircut.service.project.runs import SWEEP_FILE_NAME
from faircut.service.requests import Outputs

if TYPE_CHECKING:
    from faircut.report.pictures import Picture

_FILE_NAMES = {
    "workbook": "groups.xlsx",
    "labels": "labels.csv",
    "table": "table.csv",
    "graph": "graph.graphml",
    "report": "report.html",
}


class PictureView(Struct):
    title: str
    description: str
    data_url: str


class SweepView(Struct):
    measure: str
    points: list[SweepPoint]
    picture: PictureView | None = None


def export_result(
    kind: str,
    result: ClusterResult,
    settings: Settings,
    directory: ProjectDirectory,
    context: RunContext,
) -> bytes:
    validate_choice("kind", kind, tuple(_FILE_NAMES))
    dataset = result.problem.dataset
    append_columns = kind == "table"
    if kind == "workbook" and (name_columns := find_name_columns(dataset, settings)):
        # The sheets are shared with others, so they include names but no protected attribute.
        records = dataset.records.select(name_columns).with_columns(id=dataset.ids)
        dataset = replace(dataset, records=records)
        result = replace(result, problem=replace(result.problem, dataset=dataset))
        append_columns = True
    with directory.create_temporary_directory() as temporary:
        path = Path(temporary, _FILE_NAMES[kind])
        outputs = Outputs(labels=str(path), append_columns=append_columns)
        write_outputs(result, Outputs(report=str(path)) if kind == "report" else outputs, context)
        return path.read_bytes()


def render_pictures(result: ClusterResult, context: RunContext) -> dict[str, list[PictureView]]:
    """Return the report's pictures by section title."""
    from faircut.service.reporting import create_gallery  # matplotlib is slow to import

    gallery = create_gallery(result, context)
    shares = zip(result.summary.clusters.attributes, gallery.shares, strict=True)
    sections = {
        **{f"Shares of {attribute.name}": pictures for attribute, pictures in shares},
        "The links between the groups": gallery.graphs,
        "The shape of the data": gallery.structure,
        "Columns that reveal a balanced attribute": [each.picture for each in gallery.proxies],
    }
    return {
        title: list(map(_render_picture, pictures))
        for title, pictures in sections.items()
        if pictures
    }


def _render_picture(picture: Picture) -> PictureView:
    return PictureView(picture.title, picture.description, picture.render_data_url())


def read_sweep(result_directory: Path) -> SweepView | None:
    path = result_directory / SWEEP_FILE_NAME
    if not path.exists():
        return None
    from faircut.report.pictures import create_sweep_picture

    try:
        sweep = msgspec.json.decode(path.read_bytes(), type=SweepView)
    except msgspec.DecodeError as error:
        raise InputError(f"Invalid {SWEEP_FILE_NAME}: {error}.") from None
    sweep.picture = _render_picture(create_sweep_picture(sweep.points, sweep.measure))
    return sweep


def format_result_command(directory: ProjectDirectory, result_id: str | None) -> str:
    """Return the command for a directory that holds the files of `export_inputs`."""
    result, get_name = directory.read_result(result_id), attrgetter("name")
    generated = find_generated_files(directory.get_result_directory(result_id), get_name)
    builder = RequestBuilder(result.settings, get_name)
    request = builder.build_request(generated, len(result.cluster_names))
    return shlex.join(
        format_command(replace(request, outputs=Outputs(labels="faircut-labels.csv")))
    )


def export_inputs(directory: ProjectDirectory, result_id: str | None) -> bytes:
    generated = find_generated_files(directory.get_result_directory(result_id), str)
    tables = directory.read_result(result_id).settings.tables
    paths = [directory.get_file_path(table.file) for table in tables if table.role != "unused"]
    return create_zip({path.name: path for path in [*paths, *map(Path, generated.values())]})
