"""Commands: health."""

import typer

commands = typer.Typer()
