"""The HTTP routes of a model's server, on MLflow's scoring protocol."""

import asyncio
import hmac
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from pipeline.serving.feedback import read_feedback
from pipeline.serving.metrics import Metrics
from pipeline.serving.openapi import ERROR_CODES, VERSION_HEADER, describe
from pipeline.serving.protocol import Query, Refusal, read_invocation
from pipeline.serving.scheduler import Capacity
from pipeline.serving.served import Follower, Served, encoded, log_fault
from pipeline.serving.settings import ServerSettings
from pipeline.traffic.writer import LogWriter

_HELD_BYTES = 200e6  # of all the bodies that a worker holds at once, unless --max-megabytes asks for more
_DRAINED_BYTES = 100e6
_CLIENT_LEFT = 499  # as nginx counts it
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Server:
    def __init__(
        self,
        follower: Follower,
        metrics: Metrics,
        settings: ServerSettings,
        key: str | None,
        writer: LogWriter | None,
    ) -> None:
        self._follower = follower
        self._metrics = metrics
        self._settings = settings
        self._key = key
        self._writer = writer
        self._texts = Capacity(settings.max_queue)
        self._bytes = Capacity(max(_HELD_BYTES, 4e6 * settings.max_megabytes))

    def app(self) -> Starlette:
        return Starlette(
            routes=[
                Route("/invocations", self.invocations, methods=["POST"]),
                Route("/feedback", self.feedback, methods=["POST"]),
                Route("/ping", self.ping),
                Route("/health", self.ping),
                Route("/metrics", self.metrics),
                Route("/openapi.json", self.openapi),
            ],
            exception_handlers={Refusal: self._refuse},
        )

    async def ping(self, request: Request) -> Response:
        return _response(self._follower.served, b"\n", "text/plain")

    async def metrics(self, request: Request) -> Response:
        self._check_key(request)
        await asyncio.to_thread(self._follower.measure_drift)
        return _response(self._follower.served, self._metrics.page(), CONTENT_TYPE_LATEST)

    async def openapi(self, request: Request) -> Response:
        self._check_key(request)
        served = self._follower.served
        description = describe(self._follower.source.name, served, bool(self._key), bool(self._writer))
        return _response(served, encoded(description))

    async def invocations(self, request: Request) -> Response:
        began = time.monotonic()
        response = await self._post(request, self._answer)
        self._metrics.requests.labels(response.status_code).inc()
        self._metrics.seconds.observe(time.monotonic() - began)
        return response

    async def feedback(self, request: Request) -> Response:
        response = await self._post(request, self._keep_feedback)
        self._metrics.feedback_requests.labels(response.status_code).inc()
        return response

    async def _post(
        self, request: Request, handle: Callable[[Request, bytes], Awaitable[Response]]
    ) -> Response:
        """Check the key, read the body within the limits, and turn every failure into a response."""
        try:
            self._check_key(request)
            with ExitStack() as held:
                response = await handle(request, await self._body(request, held))
        except Refusal as refusal:
            response = await self._refuse(request, refusal)
        except ClientDisconnect:
            response = Response(status_code=_CLIENT_LEFT)
        except asyncio.CancelledError:  # the grace period is over
            response = await self._refuse(request, Refusal("The server is stopping. Try again.", 503))
        except Exception as error:
            log_fault("A request failed", error)
            response = await self._refuse(request, Refusal("The model failed. See the server's log.", 500))
        return response

    def _check_key(self, request: Request) -> None:
        if self._key is None:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = [request.headers.get("x-api-key", ""), token.strip() if scheme.lower() == "bearer" else ""]
        if not any(hmac.compare_digest(key.encode("latin-1"), self._key.encode()) for key in offered):
            raise Refusal("Send the API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`.", 401)

    async def _body(self, request: Request, held: ExitStack) -> bytes:
        """The request's body. Its bytes count against the server's capacity until `held` closes."""
        megabytes, seconds = self._settings.max_megabytes, self._settings.body_seconds
        body = bytearray()
        size = 0
        try:
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():
                    size += len(chunk)
                    if size <= megabytes * 1e6:
                        held.enter_context(self._bytes.taken(len(chunk)))
                        body += chunk
                    elif size > megabytes * 1e6 + _DRAINED_BYTES:
                        break  # until then read on: a client hears a refusal only once it has finished sending
        except TimeoutError:
            raise Refusal(f"The body took over {seconds:g} s to arrive (--body-seconds).", 408) from None
        if size > len(body):
            raise Refusal(f"The body is over {megabytes:g} MB. Send less, or raise --max-megabytes.", 413)
        return bytes(body)

    async def _answer(self, request: Request, body: bytes) -> Response:
        served, longest = self._follower.served, self._settings.max_characters
        found = read_invocation(
            body, _media_type(request), request.query_params, served.columns, self._settings.max_rows
        )
        queries, warnings = found.queries, found.warnings
        if cut := [row for row, query in enumerate(queries) if len(query.text) > longest]:
            warnings.append(
                f"Only the first {longest:,} characters were read of {len(cut):,} of the texts "
                f"(first: row {cut[0]}; --max-characters)."
            )
            for row in cut:
                queries[row].text = served.log_lines.shortened(queries[row].text, longest)
        if queries[0].top and served.model.model.target != "label":
            warnings.append("`top` is ignored: it is for classifiers.")
        if self._writer:
            _give_ids(queries)
        answers = await self._predict(request, served, queries)
        parts = [b'{"predictions": [', b", ".join(answers), b'], "model": ']
        parts.append(encoded({"name": self._follower.source.name, "version": served.version}))
        if warnings:
            parts += [b', "warnings": ', encoded(warnings)]
        return _response(served, b"".join([*parts, b"}"]))

    async def _keep_feedback(self, request: Request, body: bytes) -> Response:
        """Write the labels to the log before answering, so that a client knows when to send them again."""
        served = self._follower.served
        if not self._writer:
            raise Refusal("This server keeps no log, so it takes no feedback. Start it with --log DIR.", 404)
        if served.model.model.target != "label":
            raise Refusal("Feedback is for classifiers, and this model writes titles.", 404)
        classes = served.model.model.labels
        tree = served.model.levels.tree if served.model.levels else None
        batch = read_feedback(body, _media_type(request), classes, self._settings.max_rows, tree)
        lines = served.log_lines.of_feedback(batch.ids, batch.labels)
        if not await asyncio.to_thread(self._writer.write, lines):
            raise Refusal("The log can't be written. Send this feedback again later.", 503)
        reply: dict[str, object] = {"accepted": len(batch.ids)}
        if batch.warnings:
            reply["warnings"] = batch.warnings
        return _response(served, encoded(reply))

    async def _predict(self, request: Request, served: Served, queries: list[Query]) -> list[bytes]:
        """Wait for the answers, and give up the work if the client leaves."""
        with self._texts.taken(len(queries)):
            self._metrics.queued.inc(len(queries))
            future = served.submit(queries)
            try:
                while not future.done():
                    await asyncio.wait([future], timeout=1)
                    if not future.done() and await request.is_disconnected():
                        raise ClientDisconnect
                return future.result()
            finally:
                future.cancel()
                self._metrics.queued.dec(len(queries))

    async def _refuse(self, request: Request, refusal: Exception) -> Response:
        assert isinstance(refusal, Refusal)
        body = encoded({"error_code": ERROR_CODES[refusal.status], "message": str(refusal)})
        response = _response(self._follower.served, body)
        response.status_code = refusal.status
        response.headers.update(_REFUSAL_HEADERS.get(refusal.status, {}))
        return response


_REFUSAL_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _give_ids(queries: list[Query]) -> None:
    """Give a random id to each row that came without. It is of letters, so no mask takes it for a number."""
    token = secrets.token_hex(8).translate(_DIGITS_AS_LETTERS)
    for row, query in enumerate(queries):
        if query.id is None:
            query.id = f"{token}-{row}"
            query.has_our_id = True


def _response(served: Served, body: bytes, media_type: str = "application/json") -> Response:
    return Response(body, headers={VERSION_HEADER: served.version}, media_type=media_type)
