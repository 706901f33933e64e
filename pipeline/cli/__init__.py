"""The `munseo` command. It parses and prints; heavy imports wait until a command needs them."""

import atexit
import errno
import gc
import os
import sqlite3
import sys

from pipeline.base.console import log, show_logs
from pipeline.base.errors import TRANSIENT_ERROR_EXIT, USER_ERROR_EXIT, MunseoError


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # in which Hangul can be neither an argument nor a path
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        # JSON is UTF-8 whatever the locale. A console on Windows takes Unicode either way.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("DO_NOT_TRACK", "1")
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    # pydantic would search every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # By default torch's threads spin for milliseconds at each barrier. On a busy machine that makes
    # training tens of times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Python's default collects garbage all through the heavy imports, and again at exit: a third of a short stage.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    show_logs()
    try:
        if sys.argv[1:2] == ["stage"]:  # DVC runs dozens of these, so they skip the other commands' imports
            from pipeline.cli.stage import stage

            stage(sys.argv[2:])
        else:
            from pipeline.cli.app import app

            app()
    except MunseoError as error:
        log.error("Error: %s", error)
        sys.exit(error.exit_code)
    except Exception as error:
        if _is_full_disk(error):
            log.error("Error: The disk is full. Free some space and run again; finished work is kept.")
            sys.exit(TRANSIENT_ERROR_EXIT)
        if not isinstance(error, PermissionError | IsADirectoryError | NotADirectoryError):
            raise
        log.error(
            "Error: %s: %s. Check the path, and close the file if it is open.", error.filename, error.strerror
        )
        sys.exit(USER_ERROR_EXIT)


def _is_full_disk(error: BaseException | None) -> bool:
    """Each library words it differently, and some wrap it."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "") in (
            "SQLITE_FULL",
            "SQLITE_IOERR_SHMSIZE",
        ):
            return True
        if any(words in str(error) for words in ("No space left on device", "database or disk is full")):
            return True
        error = error.__cause__ or error.__context__
    return False
