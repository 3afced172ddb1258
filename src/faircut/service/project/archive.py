"""The project file: a ZIP archive of the project directory, without its undo history."""

import io
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from faircut.core.errors import InputError
from faircut.service.project.directory import PROJECT_FILE_NAME, ProjectDirectory
from faircut.service.project.document import MAX_UPLOAD_BYTES, sanitize_file_name

MAX_EXTRACTED_BYTES = 4 * MAX_UPLOAD_BYTES
MAX_MEMBER_COUNT = 1000
_MEMBER_PATTERN = re.compile(r"(?:files|results)/[0-9a-f]{16}/(.+)")


def create_archive(directory: ProjectDirectory) -> bytes:
    paths = {directory.path / PROJECT_FILE_NAME, *directory.list_referenced_files()}
    if result_id := directory.read_project().result_id:
        paths.update(directory.get_result_directory(result_id).iterdir())
    return create_zip({path.relative_to(directory.path).as_posix(): path for path in paths})


def create_zip(paths_by_name: dict[str, Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, path in sorted(paths_by_name.items()):
            archive.write(path, name)
    return content.getvalue()


def extract_archive(path: Path, directory: ProjectDirectory) -> None:
    """Validate an untrusted project file, and extract it into an empty directory."""
    try:
        with zipfile.ZipFile(path) as archive:
            _validate_members(archive.infolist())
            for name in archive.namelist():
                target = directory.path / name
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
        is_complete = all(path.is_file() for path in directory.list_referenced_files())
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, FileNotFoundError:
        is_complete = False
    if not is_complete:
        raise InputError("This is not a faircut project file, or it is corrupt.")


def _validate_members(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_MEMBER_COUNT or sum(m.file_size for m in members) > MAX_EXTRACTED_BYTES:
        raise InputError(
            f"The project file exceeds the limit of {MAX_EXTRACTED_BYTES >> 20:,} MiB and "
            f"{MAX_MEMBER_COUNT:,} files after extraction."
        )
    for member in members:
        match = _MEMBER_PATTERN.fullmatch(member.filename)
        is_data_file = match and match[1] == sanitize_file_name(match[1])
        # zipfile bounds the output of no other decompressor.
        is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not (is_bounded and (is_data_file or member.filename == PROJECT_FILE_NAME)):
            raise zipfile.BadZipFile(member.filename)
