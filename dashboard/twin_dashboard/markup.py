"""Text on the page. It goes through an escaping template, and never through Streamlit's Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import time
from typing import Literal

import jinja2
import streamlit as st

HERE = Path(__file__).parent
ICON = (HERE / "icon.svg").read_text("utf-8")

Tone = Literal["good", "warn", "bad", "idle"]

_macros = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
).get_template("parts.html.jinja").module  # fmt: skip


@dataclass(frozen=True)
class Badge:
    """Each tone has a symbol too, so that colour is never the only signal."""

    tone: Tone
    text: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    doubt: str = ""
    remarks: Sequence[str] = ()
    badge: Badge | None = None
    share: float | None = None  # of a limit


def rendered(macro: str, *arguments: object) -> str:
    return str(getattr(_macros, macro)(*arguments))


def style() -> None:
    st.html(HERE / "style.css")
    st.logo(ICON)


def heading(title: str, above: str, badge: Badge | None = None) -> None:
    st.html(rendered("heading", title, above, badge))


def section(title: str, remark: str = "") -> None:
    st.html(rendered("section", title, remark))


def notice(tone: Tone, *sentences: str) -> None:
    st.html(rendered("notice", tone, sentences))


def expiry(seconds: float) -> None:
    """Unless this is drawn again in time, the browser greys the page by itself and says why."""
    st.html(rendered("expiry", seconds, time()))


def states(rows: Iterable[tuple[str, Badge, str]]) -> None:
    """Each with its subject and its reason."""
    st.html(rendered("states", rows))


def tiles(items: Iterable[Tile]) -> None:
    st.html(rendered("tiles", items))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Badge]], *, empty: str = "") -> None:
    if listed := list(rows):
        st.html(rendered("table", headings, listed))
    elif empty:
        notice("idle", empty)


def notes(sentences: Iterable[str]) -> None:
    if listed := list(sentences):
        st.html(rendered("notes", listed))
