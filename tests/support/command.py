"""The `physix` command, run in this process."""

from typer.testing import CliRunner

from physix.cli import cli


def physix(*arguments, **options):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)


def discover(*arguments, **options):
    return physix("discover", *arguments, **options)
