"""The table of commands."""

import typer

from pipeline.cli import (
    discover,
    evaluate,
    explain,
    flow,
    history,
    init,
    inspect,
    predict,
    ratings,
    review,
    serve,
    tune,
    ui,
    upgrade,
    vectors,
)

app = typer.Typer(
    help="From Korean or English text to a trained, compared and served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(
        init.init,
        inspect.inspect,
        discover.discover,
        tune.tune,
        *review.COMMANDS,
        predict.predict,
        evaluate.evaluate,
        explain.explain,
        *serve.COMMANDS,
    ),
    *(
        flow.flow,
        flow.schedule,
        ui.ui,
        *history.COMMANDS,
        vectors.neighbours,
        vectors.export,
        upgrade.upgrade,
    ),
):
    app.command()(command)
app.add_typer(ratings.app, name="ratings")
