"""The manual's pages and code blocks, and the `twin` command in this process."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from twin.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    """Each block's language and text."""
    return BLOCK.findall(page.read_text("utf-8"))


def commands_in(script):
    """The arguments of each line that calls `twin`."""
    lines = re.findall(r"^(?:\S*/)?twin (.*)", script, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def twin(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
