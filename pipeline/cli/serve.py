"""`munseo serve`."""

from dataclasses import fields
from typing import Annotated, Any

import typer

from pipeline.cli import trained
from pipeline.cli.package import package
from pipeline.serving.settings import ServerSettings


def _option(name: str, metavar: str | None = None) -> Any:
    [setting] = [field for field in fields(ServerSettings) if field.name == name]
    return typer.Option(help=setting.metadata["help"], metavar=metavar)


def serve(
    name: trained.Name,
    port: Annotated[int, _option("port")] = ServerSettings.port,
    host: Annotated[str, _option("host")] = ServerSettings.host,
    precision: trained.Precision = None,
    min_confidence: trained.MinConfidence = None,
    alias: trained.Alias = None,
    device: trained.Device = "auto",
    workers: Annotated[int, _option("workers")] = ServerSettings.workers,
    max_megabytes: Annotated[float, _option("max_megabytes")] = ServerSettings.max_megabytes,
    max_rows: Annotated[int, _option("max_rows")] = ServerSettings.max_rows,
    max_characters: Annotated[int, _option("max_characters")] = ServerSettings.max_characters,
    max_queue: Annotated[int, _option("max_queue")] = ServerSettings.max_queue,
    body_seconds: Annotated[float, _option("body_seconds")] = ServerSettings.body_seconds,
    grace_seconds: Annotated[float, _option("grace_seconds")] = ServerSettings.grace_seconds,
    log: Annotated[str, _option("log", "DIR")] = ServerSettings.log,
    log_days: Annotated[float, _option("log_days")] = ServerSettings.log_days,
    log_megabytes: Annotated[float, _option("log_megabytes")] = ServerSettings.log_megabytes,
) -> None:
    """Serve a model on MLflow's scoring protocol. NAME@champion follows promotions and rollbacks."""
    from pipeline.serving import workers as server

    settings = ServerSettings(
        port=port,
        host=host,
        workers=workers,
        max_megabytes=max_megabytes,
        max_rows=max_rows,
        max_characters=max_characters,
        max_queue=max_queue,
        body_seconds=body_seconds,
        grace_seconds=grace_seconds,
        log=log,
        log_days=log_days,
        log_megabytes=log_megabytes,
    )
    server.serve(trained.find_model(name, alias, device, precision, min_confidence), settings)


COMMANDS = (serve, package)
