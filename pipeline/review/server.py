"""The review page's server. It answers only to loopback names, and takes writes only from its own page."""

import mimetypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pipeline.base.errors import MunseoError
from pipeline.review.actions import ActionRefused, Actions, Message
from pipeline.review.advisor import Advisor
from pipeline.review.session import Session

_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_BODY_BYTES = 100_000


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """The Host check stops a site whose name resolves to loopback; the Origin check, any other page."""
    host = request.headers.get("host", "")
    is_read = request.method in ("GET", "HEAD")
    is_from_own_page = request.headers.get("origin") == f"http://{host}"
    if not _LOOPBACK_HOST.fullmatch(host) or not (is_read or is_from_own_page):
        return JSONResponse({"code": "forbidden"}, 403, _HEADERS)
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _route(action: Callable[[Message], dict[str, Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            if int(request.headers.get("content-length", MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
                raise ActionRefused(413, "bad_request")
            message = Message.model_validate_json(await request.body())
            return JSONResponse(await run_in_threadpool(action, message))
        except ValidationError:
            return JSONResponse({"code": "bad_request"}, 400)
        except ActionRefused as refusal:
            return JSONResponse({"code": refusal.code}, refusal.status)
        except (MunseoError, OSError) as error:
            return JSONResponse({"code": "file_fault", "detail": str(error)}, 500)

    return Route(f"/api/{action.__name__}", endpoint, methods=["POST"])


def make_app(session: Session, advisor: Advisor | None, reviewer: str = "") -> Starlette:
    """The page and its API. `reviewer` is recorded for a person who gives no name on the page."""
    own = Actions(session, advisor, reviewer)
    actions = (
        own.state,
        own.words,
        own.parse,
        own.decide,
        own.skip,
        own.undo,
        own.unskip,
        own.more,
        own.leave,
    )
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain
    files = StaticFiles(directory=Path(__file__).with_name("page"), html=True)
    return Starlette(
        routes=[*map(_route, actions), Mount("/", files)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)],
    )
