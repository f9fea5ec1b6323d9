"""Commands that keep running: demo, run, schedule and dashboard."""

import logging
import signal
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

from twin.cli import history
from twin.cli.options import SitePath
from twin.device import Device

commands = typer.Typer()


@commands.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Of the dashboard; by default 8501, or a free one.")
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A new folder in which to leave the site.")
    ] = None,
    days: Annotated[int, typer.Option(min=3, max=365, help="Of history.")] = 21,
) -> None:
    """Watch a simulated footbridge and floor slab, with no set-up."""
    stop = _until_signalled("demo")
    from twin.demo import run_demo

    run_demo(stop, port=port, folder=keep, days=days)


@commands.command()
def run(site_path: SitePath) -> None:
    """Run ingest, the scheduler and the dashboard, and restart any that dies."""
    stop = _until_signalled("run")
    from twin.live.site import load_site
    from twin.live.supervisor import run_site

    run_site(load_site(site_path), stop)


@commands.command()
def schedule(
    site_path: SitePath,
    device: Annotated[Device | None, typer.Option(help="Where to compute, in place of the site file's device.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log failures only, not each result.")] = False,
) -> None:
    """Identify each window as it closes, raise alarms and pass results on."""
    stop = _until_signalled("schedule", quiet=quiet)
    from twin.live.service import serve
    from twin.live.site import load_site

    site = load_site(site_path)
    compute = site.compute.model_copy(update={"device": device or site.compute.device})
    serve(site.model_copy(update={"compute": compute}), stop)


@commands.command()
def dashboard(site_path: SitePath) -> None:
    """Serve the dashboard."""
    from twin.live.dashboard import address_of, check_dashboard, serve_dashboard
    from twin.live.site import load_site

    site = load_site(site_path)
    check_dashboard(site)
    print(f"Dashboard: {address_of(site.dashboard)}", flush=True)
    serve_dashboard(site)


commands.add_typer(history.commands)


def _until_signalled(part: str, *, quiet: bool = False) -> threading.Event:
    """Log to standard error, and return what SIGTERM, Ctrl-C or a closed terminal sets."""
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format=f"%(asctime)s {part}: %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("twin").setLevel(logging.WARNING if quiet else logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            # From a thread, since a handler may interrupt `stop.wait` while that holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
