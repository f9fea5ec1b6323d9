"""Commands: simulate."""

import typer

commands = typer.Typer()
