"""An HTTP server for one model, on MLflow's scoring protocol."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pipeline.runtime.model import BATCH, TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.serving.protocol import BadRequest, read_texts

Answers = list[Prediction]


@dataclass(frozen=True)
class Limits:
    megabytes: float = 10
    rows: int = 10_000


class Batcher:
    """Requests that arrive while the model is busy are answered together, in one pass."""

    def __init__(self, model: TrainedModel) -> None:
        self._model = model
        self._waiting: list[tuple[list[str], asyncio.Future[Answers]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def predict(self, texts: list[str]) -> Answers:
        future: asyncio.Future[Answers] = asyncio.get_running_loop().create_future()
        self._waiting.append((texts, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(future)

    async def _work(self) -> None:
        while self._waiting:
            jobs = [self._waiting.pop(0)]
            while self._waiting and sum(len(texts) for texts, _ in [*jobs, self._waiting[0]]) <= BATCH:
                jobs.append(self._waiting.pop(0))
            try:
                answers = iter(
                    await asyncio.to_thread(self._model.predict, [t for texts, _ in jobs for t in texts])
                )
            except Exception as error:
                for _, future in jobs:
                    future.set_exception(error)
            else:
                for texts, future in jobs:
                    future.set_result([next(answers) for _ in texts])


def _json(value: Any, status: int = 200) -> Response:
    return Response(
        json.dumps(value, ensure_ascii=False).encode(errors="replace"), status, media_type="application/json"
    )


async def _body(request: Request, megabytes: float) -> bytes:
    body, size = bytearray(), 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= megabytes * 1e6:
            body += chunk
        elif size > megabytes * 1e6 + 1e8:  # a client hears the refusal only once it has finished sending
            break
    if size > len(body):
        raise BadRequest(f"The body is over {megabytes:g} MB. Send less, or raise --max-megabytes.", 413)
    return bytes(body)


def make_app(model: TrainedModel, limits: Limits) -> Starlette:
    batcher = Batcher(model)

    async def ping(request: Request) -> Response:
        return PlainTextResponse("\n")

    async def invocations(request: Request) -> Response:
        try:
            texts = read_texts(
                await _body(request, limits.megabytes), request.headers.get("content-type", "")
            )
            if len(texts) > limits.rows:
                raise BadRequest(
                    f"The request has over {limits.rows:,} rows. Send fewer, or raise --max-rows.", 413
                )
        except BadRequest as error:
            return _json({"error_code": "BAD_REQUEST", "message": str(error)}, error.status)
        except ClientDisconnect:
            return Response(status_code=400)
        return _json({"predictions": await batcher.predict(texts)})

    return Starlette(
        routes=[
            Route("/ping", ping),
            Route("/health", ping),
            Route("/invocations", invocations, methods=["POST"]),
        ]
    )
