"""JSON responses, and the HTTP status of each error."""

from http import HTTPStatus

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ExceptionHandler

from faircut.core.errors import FaircutError
from faircut.service.project.failures import describe_error
from faircut.web.storage import ProjectNotFoundError, RevisionConflictError


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def _create_handler(status: HTTPStatus) -> ExceptionHandler:
    def handle_error(_: Request, error: Exception) -> Response:
        return JsonResponse(describe_error(error), status)

    return handle_error


EXCEPTION_HANDLERS: dict[type[Exception], ExceptionHandler] = {
    ProjectNotFoundError: _create_handler(HTTPStatus.NOT_FOUND),
    RevisionConflictError: _create_handler(HTTPStatus.CONFLICT),
    FaircutError: _create_handler(HTTPStatus.UNPROCESSABLE_CONTENT),
    OSError: _create_handler(HTTPStatus.INTERNAL_SERVER_ERROR),
    ClientDisconnect: lambda *_: Response(status_code=HTTPStatus.BAD_REQUEST),
}
