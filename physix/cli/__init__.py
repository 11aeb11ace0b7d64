"""The `physix` command: it registers the verbs, and reports their errors in one sentence."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from physix import __version__
from physix.cli import bench, discover, play, train
from physix.cli.output import warn
from physix.errors import InputError, PlayerError


class _OneSentenceErrors(TyperGroup):
    """Exits with 2 after a bad input, and with 1 after a failure of a player or of the system."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, PlayerError) as error:
            warn(f"Error: {error}")
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
        except BrokenPipeError:
            # As after `physix laws | head`. Typer exits quietly.
            raise
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            warn(f"Error: {error.strerror or error}{place}.")
            raise typer.Exit(1) from None


cli = typer.Typer(
    cls=_OneSentenceErrors,
    help="Watch a language model do physics, checked by simulation.",
    no_args_is_help=True,
    add_completion=False,
    # The decorated traceback can print local variables, and one of them may be a token.
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"physix {__version__}")
        raise typer.Exit


@cli.callback()
def _before_any_verb(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass  # It exists only to declare --version.


cli.command()(play.app)
cli.command()(play.systems)
cli.command()(play.run)
cli.command()(play.compare)
cli.command()(play.replay)
cli.command()(bench.bench)
cli.command()(bench.rescore)
cli.command(cls=discover.ColumnsInARow)(discover.discover)
cli.command()(discover.laws)
cli.command()(train.train)


def main() -> None:
    # On Windows a pipe is cp1252, which has no Greek letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="physix")
