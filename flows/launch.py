"""Start the flow, once or on a schedule."""

import logging
import os
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import psutil
from cronsim import CronSim, CronSimError
from tzlocal import get_localzone_name

from flows.outcome import Outcome, notify
from flows.server import prefect_server
from pipeline.base.children import stop_family
from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import digest
from pipeline.base.locate import is_url
from pipeline.base.webhook import WEBHOOK, chosen_format
from pipeline.config import parse_config
from pipeline.workspace.layout import Workspace


class _NoTraceback(logging.Filter):
    """A stage has said what was wrong; the flow's own call stack adds nothing."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(record.exc_info[1], MunseoError):
            record.exc_info = None
        return True


def _set_webhook(webhook: str | None) -> None:
    """It goes by the environment, since Prefect shows a flow's parameters to everyone."""
    chosen_format()  # a misspelt one is told now, and not when an alert is lost
    if webhook and not is_url(webhook):
        raise MunseoError("The webhook is not an http or https address.", "Correct --webhook.")
    if webhook:
        os.environ[WEBHOOK] = webhook


def run_once(workspace: Workspace, webhook: str | None, **options: Any) -> None:
    _set_webhook(webhook)
    with ExitStack() as stack:
        try:
            parse_config(workspace.params)  # tells of a mistake before a server is started for nothing
            stack.enter_context(prefect_server(workspace, options["wait"]))
        except MunseoError as error:
            notify(Outcome(workspace, failed={"flow": str(error)}), log.warning)
            raise
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogHandler

        from flows.repro import munseo_flow

        logging.getLogger("prefect.task_runs").addFilter(_NoTraceback())
        state = munseo_flow(str(workspace.root), **options, return_state=True)
        APILogHandler().flush()
        EventsWorker.drain_all()
    if not state.is_completed():
        raise MunseoError(state.message or "The flow did not finish.")
    log.info(state.message)


def next_run(cron: str, timezone: str, now: datetime) -> datetime:
    if timezone not in available_timezones():
        hint = suggest(timezone, available_timezones())
        raise MunseoError(
            f"There is no time zone '{timezone}'.",
            hint if hint.endswith("?") else "Write it like Asia/Seoul.",
        )
    try:
        if len(cron.split()) != 5:
            raise CronSimError("it needs five fields")
        return next(CronSim(cron, now.astimezone(ZoneInfo(timezone))))
    except (CronSimError, StopIteration) as error:
        raise MunseoError(
            f"'{cron}' is not a cron schedule ({error or 'it never fires'}).",
            'Give minute, hour, day, month and weekday in quotes, such as "0 2 * * *".',
        ) from None


def run_on_schedule(
    workspace: Workspace,
    cron: str,
    timezone: str | None,
    port: int | None,
    webhook: str | None,
    **options: Any,
) -> None:
    timezone = timezone or get_localzone_name()
    next_run(cron, timezone, datetime.now(UTC))
    _set_webhook(webhook)
    parse_config(workspace.params)
    with prefect_server(workspace, options["wait"], scheduling=True, port=port) as api:
        from prefect.schedules import Cron
        from prefect.types.entrypoint import EntrypointType

        from flows.repro import munseo_flow

        logging.getLogger("prefect.runner").addFilter(
            lambda record: "(at capacity)" not in record.getMessage()
        )
        first = next_run(cron, timezone, datetime.now(UTC))
        log.info(
            "The next run is at %s %s (%s UTC).", f"{first:%F %R}", timezone, f"{first.astimezone(UTC):%F %R}"
        )
        log.info("Watch it at %s. Ctrl-C stops the schedule.", api.removesuffix("/api"))
        try:
            munseo_flow.serve(
                name=f"munseo-{digest(str(workspace.root))[:8]}",
                description=str(workspace.root),
                schedule=Cron(cron, timezone=timezone),
                parameters={"workspace": str(workspace.root), **options},
                entrypoint_type=EntrypointType.MODULE_PATH,
                limit=1,
                print_starting_message=False,
            )
        finally:
            for child in psutil.Process().children():
                stop_family(child)
