"""Commands: live."""

import typer

commands = typer.Typer()
