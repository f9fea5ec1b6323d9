"""Commands that look ahead: the response to stated loads, and the continuation of a record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli.fields import (
    AtOption,
    OutOption,
    StiffnessOption,
    chosen_points,
    deliver,
    require_new_output,
    with_stated_stiffness,
)
from twin.cli.options import DeviceOption, RecordPath, StructurePath, TimezoneOption
from twin.device import Device
from twin_ingest.errors import InputError

if TYPE_CHECKING:
    from twin.prediction import Model

commands = typer.Typer()

ScenarioPath = Annotated[Path, typer.Argument(metavar="SCENARIO", help="The scenario file (TOML): the loads.")]
SiteOption = Annotated[
    Path | None, typer.Option("--site", metavar="SITE", help="Use the latest identification at this site.")
]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="RECORD", help="Use the stiffness, damping and closure that this record gives."),
]
LinearOption = Annotated[bool, typer.Option("--linear", help="Leave out a learned closure.")]
HorizonOption = Annotated[str, typer.Option("--horizon", help='How far to look ahead, such as "3 s".')]


@commands.command()
def predict(
    structure_path: StructurePath,
    scenario_path: ScenarioPath,
    at: AtOption = None,
    out: OutOption = None,
    stiffness: StiffnessOption = None,
    site: SiteOption = None,
    record: RecordOption = None,
    linear: LinearOption = False,
    device: DeviceOption = "auto",
) -> None:
    """The response to moving, harmonic and sudden loads, with its peaks against the limits."""
    from dataclasses import replace

    from twin import prediction
    from twin.cli.peaks import print_summary
    from twin.fields import write_fields
    from twin.prediction.scenario import require_fit
    from twin.structure import load_structure

    if site and (record or stiffness is not None):
        raise InputError("--site gives the stiffness; leave out either it, or --stiffness and --record")
    structure, scenario = load_structure(structure_path), prediction.load_scenario(scenario_path)
    points = chosen_points(structure, at)
    require_fit(structure, scenario, len(points), scenario_path)
    require_new_output(out, structure_path, scenario_path, *filter(None, (site, record)))
    model = prediction.Model(structure)
    if stiffness is not None:
        model = prediction.Model(with_stated_stiffness(structure, stiffness), origin="as given by --stiffness")
    if site:
        model = _at_site(model, site)
    if record:
        model = _from_record(model, record, identifying=stiffness is None, device=device)
    if linear:
        model = replace(model, learned=None)
    model.require_complete(structure_path)
    found = prediction.predict(model, scenario, points, device=device, source=scenario_path)
    if out:
        write_fields(found, out)
    print_summary(structure, found.peaks, out)


def _at_site(model: "Model", path: Path) -> "Model":
    from twin.live.site import load_site
    from twin.prediction.live import current_model

    site = load_site(path)
    site.structure(model.structure.id)
    with site.open_state() as state:
        return current_model(model.structure, state)


def _from_record(model: "Model", path: Path, *, identifying: bool, device: Device) -> "Model":
    from twin.identification import identify
    from twin.prediction import Model, learn
    from twin_ingest.files import read_record

    record = read_record(path)
    if identifying:
        found = identify(model.structure, record, device=device)
        model = Model(model.structure, found, origin=f"as identified in {path}")
    return learn(model, record, device=device)


@commands.command()
def forecast(
    structure_path: StructurePath,
    record_path: RecordPath,
    horizon: HorizonOption = "3 s",
    at: AtOption = None,
    out: OutOption = None,
    stiffness: StiffnessOption = None,
    timezone: TimezoneOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Continue a record from the state that its sensors show, with a band."""
    from twin.prediction import forecasting
    from twin.structure import load_structure
    from twin.units import to_si
    from twin_ingest.files import read_record

    try:
        seconds = to_si(horizon, "s")
    except ValueError as error:
        raise InputError(f"--horizon: {error}") from None
    structure = load_structure(structure_path)
    points = chosen_points(structure, at)
    require_new_output(out, structure_path, record_path)
    if stiffness is not None:
        structure = with_stated_stiffness(structure, stiffness)
    record, identification = read_record(record_path, timezone=timezone), None
    forecasting.require_horizon(seconds, structure, record, len(points))
    if stiffness is None:
        from twin.identification import identify

        identification = identify(structure, record, device=device)
    found = forecasting.forecast(structure, record, seconds, points, identification=identification, device=device)
    deliver(structure, [found], out)
