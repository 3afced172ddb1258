"""The directory of one project.

::

    project.json
    files/<digest>/<name>     input files; immutable, so earlier results stay reproducible
    results/<id>/             one directory for each run; immutable but for its sweep
"""

import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from faircut.core.errors import InputError
from faircut.service.project.document import (
    FileReference,
    Project,
    Result,
    decode_document,
    sanitize_file_name,
)

PROJECT_FILE_NAME = "project.json"
RESULT_FILE_NAME = "result.json"


@dataclass(frozen=True)
class ProjectDirectory:
    path: Path

    def read_project(self) -> Project:
        return decode_document((self.path / PROJECT_FILE_NAME).read_bytes(), Project)

    def write_project(self, project: Project) -> None:
        write_json(self.path / PROJECT_FILE_NAME, project)

    def get_file_path(self, file: FileReference) -> Path:
        return self.path / "files" / file.digest / file.name

    def add_file(self, name: str, source: Path) -> FileReference:
        """Move `source` into the project, under a sanitized form of `name`."""
        with source.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()[:16]
        file = FileReference(digest, sanitize_file_name(name))
        target = self.get_file_path(file)
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
        return file

    def shorten_paths(self, text: str) -> str:
        """Reduce the paths of stored files in a message to their names."""
        return re.sub(
            re.escape(str(self.path)) + r"[/\\](\w+[/\\][0-9a-f]{16}|tmp-\w+)[/\\]", "", text
        )

    def create_temporary_directory(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="tmp-", dir=self.path)

    def get_result_directory(self, result_id: str | None) -> Path:
        if result_id is None:
            raise InputError("The project has no result yet.")
        return self.path / "results" / result_id

    def read_result(self, result_id: str | None) -> Result:
        path = self.get_result_directory(result_id) / RESULT_FILE_NAME
        return decode_document(path.read_bytes(), Result)

    def list_referenced_files(self) -> set[Path]:
        """Return the paths of the input files that the settings or the current result use."""
        project = self.read_project()
        tables = project.settings.tables
        if project.result_id:
            tables += self.read_result(project.result_id).settings.tables
        return {self.get_file_path(table.file) for table in tables}

    def delete_unreferenced_data(self) -> None:
        """Delete the files and results that only the page's undo history can still refer to."""
        referenced = {path.parent for path in self.list_referenced_files()}
        if result_id := self.read_project().result_id:
            referenced.add(self.get_result_directory(result_id))
        for pattern in ("files/*", "results/*", "tmp-*"):
            for path in set(self.path.glob(pattern)) - referenced:
                shutil.rmtree(path)


def write_json(path: Path, value: object) -> None:
    """Replace `path` atomically."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(msgspec.json.encode(value))
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
