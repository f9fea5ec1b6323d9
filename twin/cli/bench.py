"""Commands: bench."""

import typer

commands = typer.Typer()
