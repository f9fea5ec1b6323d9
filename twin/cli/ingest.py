"""Commands: ingest."""

import typer

commands = typer.Typer()
