"""The stored projects, and the serialization of updates to them."""

import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from faircut.core.errors import FaircutError, InputError
from faircut.service.project.directory import PROJECT_FILE_NAME, ProjectDirectory
from faircut.service.project.document import ID_PATTERN, Project


class ProjectNotFoundError(FaircutError):
    """No project has the requested id."""


class RevisionConflictError(FaircutError):
    """The project was saved by another browser tab since this one read it."""


class ProjectEntry(Struct):
    id: str
    name: str
    modified_time: float
    has_result: bool


class ProjectStore:
    def __init__(self, data_directory: Path) -> None:
        self.path = data_directory.absolute() / "projects"
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        self._lock = threading.Lock()

    def get_directory(self, project_id: str) -> ProjectDirectory:
        if not (re.match(ID_PATTERN, project_id) and (self.path / project_id).is_dir()):
            raise ProjectNotFoundError("This project no longer exists.")
        return ProjectDirectory(self.path / project_id)

    def list_projects(self) -> list[ProjectEntry]:
        entries = []
        for path in self.path.glob(f"*/{PROJECT_FILE_NAME}"):
            project = Project(name="Unreadable project")  # still listed, so that it can be deleted
            with suppress(InputError):
                project = ProjectDirectory(path.parent).read_project()
            entries.append(
                ProjectEntry(
                    path.parent.name, project.name, path.stat().st_mtime, bool(project.result_id)
                )
            )
        return sorted(entries, key=lambda entry: -entry.modified_time)

    @contextmanager
    def create_directory(self) -> Iterator[ProjectDirectory]:
        """Yield the directory of a new project, and delete it if the block fails."""
        path = self.path / secrets.token_hex(8)
        path.mkdir()
        try:
            yield ProjectDirectory(path)
        except BaseException:
            shutil.rmtree(path)
            raise

    def update_project(self, project_id: str, update: Callable[[Project], Project]) -> Project:
        """Save ``update(project)`` under the next revision number."""
        directory = self.get_directory(project_id)
        with self._lock:
            current = directory.read_project()
            updated = update(current)
            if updated.revision != current.revision:
                raise RevisionConflictError("This project was changed in another tab.")
            updated = replace(updated, revision=current.revision + 1)
            directory.write_project(updated)
        return updated

    def delete_project(self, project_id: str) -> None:
        with self._lock:
            shutil.rmtree(self.get_directory(project_id).path)

    def delete_unreferenced_data(self) -> None:
        for entry in self.list_projects():
            with suppress(InputError, OSError):  # an unreadable project keeps all of its data
                self.get_directory(entry.id).delete_unreferenced_data()
