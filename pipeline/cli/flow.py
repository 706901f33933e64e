"""`munseo flow` and `munseo schedule`."""

from typing import Annotated

import typer

from pipeline.cli.history import Keep
from pipeline.workspace.layout import KEEP, Workspace

Push = Annotated[bool, typer.Option("--push", help="Run `dvc push` after a run that ends well.")]
Webhook = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="MUNSEO_WEBHOOK",
        help="Gets a JSON POST when a run fails or a champion is held.",
    ),
]
Retries = Annotated[int, typer.Option(min=0, help="Further tries of a stage after a fault that may pass.")]
RetryDelay = Annotated[
    float, typer.Option(min=0, help="Seconds before the first retry; each next waits twice as long.")
]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for another run in this workspace to end.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Stages that run side by side. By default one a core, up to 4.")
]
Gc = Annotated[bool, typer.Option("--gc", help="Run `munseo gc` after a run that ends well.")]


def flow(
    push: Push = False,
    webhook: Webhook = None,
    retries: Retries = 2,
    retry_delay: RetryDelay = 10,
    wait: Wait = 3600,
    jobs: Jobs = None,
    gc: Gc = False,
    keep: Keep = KEEP,
) -> None:
    """Run the pipeline once as a Prefect flow, with a task for each DVC stage."""
    from flows.launch import run_once

    run_once(
        Workspace.find(),
        webhook,
        push=push,
        retries=retries,
        retry_delay=retry_delay,
        wait=wait,
        jobs=jobs,
        gc=gc,
        keep=keep,
    )


def schedule(
    cron: Annotated[str, typer.Option(help='When to run, such as "0 2 * * *" for 02:00 every day.')],
    timezone: Annotated[
        str | None, typer.Option(help="Such as Asia/Seoul. By default this computer's.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Of the local Prefect server. By default a free one.")
    ] = None,
    push: Push = False,
    webhook: Webhook = None,
    retries: Retries = 2,
    retry_delay: RetryDelay = 60,
    wait: Wait = 3600,
    jobs: Jobs = None,
    gc: Gc = False,
    keep: Keep = KEEP,
) -> None:
    """Run the flow on a schedule, until stopped."""
    from flows.launch import run_on_schedule

    run_on_schedule(
        Workspace.find(),
        cron,
        timezone,
        port,
        webhook,
        push=push,
        retries=retries,
        retry_delay=retry_delay,
        wait=wait,
        jobs=jobs,
        gc=gc,
        keep=keep,
    )
