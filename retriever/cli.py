"""The `retriever` command. Each subcommand is imported only when it is used."""

import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from retriever.errors import RetrieverError
from retriever.runtime.progress import say

_COMMANDS = (
    "build-index",
    "normalize",
    "annotate",
    "evaluate",
    "info",
    "add-examples",
    "calibrate",
    "serve",
    "decisions",
    "export",
    "audit",
    "upgrade",
    "train",
    "sample",
    "split",
    "cross-eval",
    "align",
    "summarize",
)


class _UserError(click.ClickException):
    """A `RetrieverError` as click shows it, with no traceback."""

    exit_code = 2


class _StderrHandler(logging.Handler):
    """Shows log messages to the user. One that is logged with `once` is not repeated for each chunk or request."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "once", False):
            if record.msg in self._shown:
                return
            self._shown.add(record.msg)
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _exit_on_closed_pipe() -> NoReturn:
    """Exit quietly when the output's reader has gone, as `head` does, with the status of SIGPIPE."""
    for stream in (sys.stdout, sys.stderr):
        # Python flushes them once more as it exits.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise click.exceptions.Exit(141)


class _LazyGroup(click.Group):
    """Imports a subcommand when it is used, and turns its log messages and errors into terminal output."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"retriever.commands.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("retriever"), _StderrHandler()
        level = logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except RetrieverError as error:
            raise _UserError(str(error)) from error
        except BrokenPipeError:
            _exit_on_closed_pipe()
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # After a product, numpy's threads would spin for 0.1 s on the cores that the encoder needs. Read on import.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
        # On Windows click expands "*", "~" and "%NAME%" in arguments, and ours are users' texts.
        return super().main(*args, **{"windows_expand_args": False, **kwargs})


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="term-retriever")
def main() -> None:
    """Map free text to the concepts of an ontology.

    Try: retriever normalize "my hair is falling out"
    """
