"""`munseo serve`."""

from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Annotated

import typer

from pipeline.base.console import log
from pipeline.cli import trained


def serve(
    name: trained.Name,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="There is no authentication, so think before you widen this.")
    ] = "127.0.0.1",
    alias: trained.Alias = None,
    device: trained.Device = "auto",
    max_megabytes: Annotated[float, typer.Option(min=0.001, help="The largest request.")] = 10,
    max_rows: Annotated[int, typer.Option(min=1, help="The most texts in a request.")] = 10_000,
) -> None:
    """Serve a model on MLflow's scoring protocol: /ping and /invocations."""
    import uvicorn

    from pipeline.base.ports import listen
    from pipeline.serving.server import Limits, make_app

    listen(host, port).close()  # a port in use is better told before the model loads
    model, _ = trained.open_model(name, alias, device)
    model.predict(["시작 start"])  # starts the JVM, so that /ping means ready
    with listen(host, port) as socket:
        socket.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)  # or each reply waits 40 ms between its head and body
        log.info("Serving %s at http://%s:%d/invocations", name, host, socket.getsockname()[1])
        config = uvicorn.Config(make_app(model, Limits(max_megabytes, max_rows)), log_level="warning")
        uvicorn.Server(config).run([socket])


COMMANDS = (serve,)
