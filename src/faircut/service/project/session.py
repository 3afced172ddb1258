"""The operations that the web page performs on a project. They run in a worker process."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from faircut import io
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.service.project import exports, roster, runs, table_roles
from faircut.service.project.archive import create_archive
from faircut.service.project.directory import ProjectDirectory
from faircut.service.project.document import (
    SHEET_NAME_PATTERN,
    FileReference,
    JobRequest,
    Method,
    Project,
    RunJob,
    Settings,
    Table,
)
from faircut.service.project.preview import Preview, TableContent, create_preview, read_content
from faircut.service.project.request import format_table_path
from faircut.service.project.review import LoadedResult, Review
from faircut.service.project.samples import write_sample


@dataclass
class ResultCache:
    """The last result that was loaded, so that a move on the board reads no input file."""

    path: Path | None = None
    result: LoadedResult | None = None


class ProjectSession:
    """Serves one call, on the project as it was saved when the call began."""

    def __init__(
        self, directory: ProjectDirectory, cache: ResultCache, context: RunContext
    ) -> None:
        self._directory, self._cache, self._context = directory, cache, context
        self._project = directory.read_project()
        self._contents: dict[tuple[str, bool | None], TableContent] = {}

    def add_tables(self, file: FileReference) -> Project:
        """Return the project with a table for the file, or for each sheet of a workbook."""
        sheets: list[str | None] = []
        with suppress(InputError):  # the table's preview shows the error
            names = io.list_sheets(str(self._directory.get_file_path(file)))
            sheets += [name for name in names if re.match(SHEET_NAME_PATTERN, name)]
        project, tables = self._project, [Table(file, sheet) for sheet in sheets or [None]]
        settings = table_roles.add_tables(project.settings, tables, self._read_content)
        name = file.name.partition(".")[0] if project.name == Project().name else project.name
        return structs.replace(project, name=name, settings=settings)

    def add_sample(self, kind: str) -> None:
        with self._directory.create_temporary_directory() as temporary:
            name, rules = write_sample(kind, Path(temporary))
            for path in sorted(Path(temporary).iterdir()):
                self._project = self.add_tables(self._directory.add_file(path.name, path))
        settings = structs.replace(self._project.settings, rules=rules)
        self._project = structs.replace(self._project, name=name, settings=settings)
        self._directory.write_project(self._project)

    def guess_column_roles(self) -> Project:
        settings = table_roles.guess_column_roles(self._project.settings, self._read_content)
        return structs.replace(self._project, settings=settings)

    def preview_table(self, index: int, row_number: int) -> Preview:
        tables = self._project.settings.tables
        if index >= len(tables):
            raise InputError(f"The project has no table with index {index}.")
        preview = create_preview(self._read_content(tables[index]), row_number)
        return structs.replace(preview, notes=self._shorten_paths(preview.notes))

    def get_roster(self) -> roster.Roster:
        settings = self._project.settings
        dataset = runs.load_inputs(self._directory, settings, self._context).dataset
        created = roster.create_roster(dataset, settings, list(map(str, self._context.warnings)))
        notes, warnings = map(self._shorten_paths, (created.notes, created.warnings))
        return structs.replace(created, notes=notes, warnings=warnings)

    def run_job(self, job: JobRequest) -> str | None:
        """Return the id of the new result, or None after a sweep."""
        if isinstance(job, RunJob):
            project = job.apply_seed(self._project)
            return runs.compute_result(self._directory, project, job.replan, self._context)
        runs.compute_sweep(self._directory, self._project, job, self._context)
        return None

    def get_board(self) -> roster.Board | None:
        loaded = self._load_result()
        if not roster.has_board(dataset := loaded.problem.dataset):
            return None
        return roster.create_board(dataset, loaded.result.settings, loaded.result.labels)

    def get_review(self) -> Review:
        return self._load_result().create_review(self._project, self._context)

    def get_pictures(self) -> dict[str, list[exports.PictureView]]:
        evaluated = self._load_result().evaluate_project(self._project, self._context)
        return exports.render_pictures(evaluated, self._context)

    def get_sweep(self) -> exports.SweepView | None:
        return exports.read_sweep(self._directory.get_result_directory(self._project.result_id))

    def get_command(self) -> str:
        return exports.format_result_command(self._directory, self._project.result_id)

    def export_file(self, kind: str) -> bytes:
        if kind == "project":
            return create_archive(self._directory)
        if kind == "inputs":
            return exports.export_inputs(self._directory, self._project.result_id)
        if kind == "model":
            result_directory = self._directory.get_result_directory(self._project.result_id)
            return (result_directory / runs.MODEL_FILE_NAME).read_bytes()
        loaded = self._load_result()
        evaluated = loaded.evaluate_project(self._project, self._context)
        return exports.export_result(
            kind, evaluated, loaded.result.settings, self._directory, self._context
        )

    def clear_cache(self) -> None:
        self._cache.path = self._cache.result = None

    def _load_result(self) -> LoadedResult:
        result_id = self._project.result_id
        path = self._directory.get_result_directory(result_id)
        if self._cache.result is None or self._cache.path != path:
            self.clear_cache()
            self._cache.result = runs.load_result(self._directory, result_id, self._context)
            self._cache.path = path
        return self._cache.result

    def _read_content(self, table: Table) -> TableContent:
        key = format_table_path(table, self._directory.get_file_path), table.header
        if key not in self._contents:
            self._contents[key] = read_content(*key, self._project.settings.reading, self._context)
        return self._contents[key]

    def _shorten_paths(self, lines: list[str]) -> list[str]:
        return list(map(self._directory.shorten_paths, lines))


def warm_up(context: RunContext, *, runs_jobs: bool) -> None:
    """Load the libraries and kernels that a placement needs, by processing the sample."""
    with tempfile.TemporaryDirectory() as path:
        directory = ProjectDirectory(Path(path))
        directory.write_project(Project(settings=Settings(method=Method(preset="fast"))))
        session = ProjectSession(directory, ResultCache(), context)
        session.add_sample("placement")
        if runs_jobs:
            session.run_job(RunJob())
        else:
            session.get_roster()
