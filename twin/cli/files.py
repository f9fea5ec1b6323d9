"""Commands: files."""

import typer

commands = typer.Typer()
