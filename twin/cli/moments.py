"""Dates and times as options."""

from datetime import UTC, datetime
from typing import Annotated

import typer


def moment(text: str) -> datetime:
    """ISO 8601, and UTC unless it has an offset."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write a date such as 2027-03-01, or a time such as 2027-03-01T14:30Z") from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC)


def seconds(given: datetime | None, otherwise: float) -> float:
    return otherwise if given is None else given.timestamp()


Start = Annotated[
    datetime | None, typer.Option("--from", parser=moment, metavar="TIME", help="A date or time; UTC unless stated.")
]
End = Annotated[datetime | None, typer.Option("--to", parser=moment, metavar="TIME", help="Likewise, for the end.")]
