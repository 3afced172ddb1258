"""The JSON endpoints. Each decodes its request and delegates to the store or to a worker."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from faircut.core.errors import InputError
from faircut.service.project.archive import extract_archive
from faircut.service.project.directory import ProjectDirectory
from faircut.service.project.document import JobRequest, Project, RunJob, decode_document
from faircut.service.project.failures import FailureError
from faircut.web.jobs import JobRunner
from faircut.web.responses import JsonResponse
from faircut.web.storage import ProjectStore
from faircut.web.worker import Call, Worker


class Api:
    def __init__(self, store: ProjectStore, query_worker: Worker, job_worker: Worker) -> None:
        self._store = store
        self._query_worker = query_worker
        self._jobs = JobRunner(job_worker)

    def create_routes(self) -> list[Route]:
        endpoints = {
            "GET /projects": self.list_projects,
            "POST /projects": self.create_project,
            "POST /archives": self.import_project,
            "GET /projects/{id}": self.get_project,
            "PUT /projects/{id}": self.save_project,
            "DELETE /projects/{id}": self.delete_project,
            "POST /projects/{id}/files": self.upload_file,
            "GET /projects/{id}/tables/{index:int}/{row:int}": self.preview_table,
            "POST /projects/{id}/guesses": self.guess_roles,
            "GET /projects/{id}/roster": self.get_roster,
            "POST /projects/{id}/job": self.start_job,
            "GET /projects/{id}/job": self.get_job_status,
            "DELETE /projects/{id}/job": self.cancel_job,
            "GET /projects/{id}/board": self.get_board,
            "GET /projects/{id}/review": self.get_review,
            "GET /projects/{id}/pictures": self.get_pictures,
            "GET /projects/{id}/sweep": self.get_sweep,
            "GET /projects/{id}/command": self.get_command,
            "GET /projects/{id}/downloads/{kind}": self.download_file,
        }
        return [
            Route(path, endpoint, methods=[method])
            for (method, path), endpoint in zip(
                map(str.split, endpoints), endpoints.values(), strict=True
            )
        ]

    def list_projects(self, _: Request) -> Response:
        return JsonResponse(self._store.list_projects())

    def create_project(self, request: Request) -> Response:
        with self._store.create_directory() as directory:
            directory.write_project(Project())
            if sample := request.query_params.get("sample"):
                self._query_worker.execute_call(Call(directory, "add_sample", (sample,)))
        return JsonResponse({"id": directory.path.name})

    async def import_project(self, request: Request) -> Response:
        with (
            self._store.create_directory() as directory,
            directory.create_temporary_directory() as temporary,
        ):
            archive = await _receive_body(request, Path(temporary))
            await run_in_threadpool(extract_archive, archive, directory)
        return JsonResponse({"id": directory.path.name})

    def get_project(self, request: Request) -> Response:
        return JsonResponse(self._get_directory(request).read_project())

    async def save_project(self, request: Request) -> Response:
        project = decode_document(await request.body(), Project)
        return await self._update_project(request, project)

    def delete_project(self, request: Request) -> Response:
        self._jobs.cancel_job(request.path_params["id"])
        with suppress(FailureError):  # an unreadable project has nothing in the cache
            self._call_query(request, "clear_cache")
        self._store.delete_project(request.path_params["id"])
        return JsonResponse(None)

    async def upload_file(self, request: Request) -> Response:
        directory = self._get_directory(request)
        with directory.create_temporary_directory() as temporary:
            content = await _receive_body(request, Path(temporary))
            name = request.query_params.get("name", "")
            file = await run_in_threadpool(directory.add_file, name, content)
        project = await run_in_threadpool(self._call_query, request, "add_tables", file)
        return await self._update_project(request, project)

    def preview_table(self, request: Request) -> Response:
        index, row_number = request.path_params["index"], request.path_params["row"]
        return self._answer_query(request, "preview_table", index, row_number)

    async def guess_roles(self, request: Request) -> Response:
        project = await run_in_threadpool(self._call_query, request, "guess_column_roles")
        return await self._update_project(request, project)

    def get_roster(self, request: Request) -> Response:
        return self._answer_query(request, "get_roster")

    async def start_job(self, request: Request) -> Response:
        try:
            job = msgspec.json.decode(await request.body(), type=JobRequest)
        except msgspec.DecodeError as error:
            raise InputError(f"Invalid job request: {error}.") from None
        project_id = request.path_params["id"]

        def select_result(result_id: str) -> None:
            if isinstance(job, RunJob):
                self._store.update_project(
                    project_id,
                    lambda project: replace(job.apply_seed(project), result_id=result_id, moves={}),
                )

        call = Call(self._get_directory(request), "run_job", (job,))
        return JsonResponse(self._jobs.start_job(call, on_success=select_result))

    def get_job_status(self, request: Request) -> Response:
        return JsonResponse(self._jobs.get_status(request.path_params["id"]))

    def cancel_job(self, request: Request) -> Response:
        self._jobs.cancel_job(request.path_params["id"])
        return self.get_job_status(request)

    def get_board(self, request: Request) -> Response:
        return self._answer_query(request, "get_board")

    def get_review(self, request: Request) -> Response:
        return self._answer_query(request, "get_review")

    def get_pictures(self, request: Request) -> Response:
        return self._answer_query(request, "get_pictures")

    def get_sweep(self, request: Request) -> Response:
        return self._answer_query(request, "get_sweep")

    def get_command(self, request: Request) -> Response:
        return self._answer_query(request, "get_command")

    def download_file(self, request: Request) -> Response:
        content = self._call_query(request, "export_file", request.path_params["kind"])
        # The report is HTML. As an attachment it never runs in the page's origin.
        headers = {"Content-Disposition": "attachment"}
        return Response(content, headers=headers, media_type="application/octet-stream")

    def _get_directory(self, request: Request) -> ProjectDirectory:
        return self._store.get_directory(request.path_params["id"])

    def _call_query(self, request: Request, method: str, *arguments: object) -> Any:
        return self._query_worker.execute_call(
            Call(self._get_directory(request), method, arguments)
        )

    def _answer_query(self, request: Request, method: str, *arguments: object) -> Response:
        return JsonResponse(self._call_query(request, method, *arguments))

    async def _update_project(self, request: Request, project: Project) -> Response:
        saved = await run_in_threadpool(
            self._store.update_project, request.path_params["id"], lambda _: project
        )
        return JsonResponse(saved)


async def _receive_body(request: Request, directory: Path) -> Path:
    path = directory / "upload"
    with path.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    return path
