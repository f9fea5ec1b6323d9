"""Commands: identify."""

import typer

commands = typer.Typer()
