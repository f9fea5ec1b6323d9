"""Commands: response."""

import typer

commands = typer.Typer()
