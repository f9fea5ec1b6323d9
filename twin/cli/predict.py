"""Commands: predict."""

import typer

commands = typer.Typer()
