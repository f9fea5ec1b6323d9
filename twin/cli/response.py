"""Commands that give a structure's response to a record, and that help to set one up."""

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
from twin.cli.options import DeviceOption, RecordPath, StructurePath
from twin_ingest.errors import NoAnswerError

commands = typer.Typer()


@commands.command()
def forces(
    structure_path: StructurePath,
    record_path: RecordPath,
    at: AtOption = None,
    out: OutOption = None,
    stiffness: StiffnessOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Displacement, moments and shears at each time of a record, from the stiffness identified in it."""
    from twin.forces import ForceEstimator
    from twin.structure import load_structure
    from twin_ingest.files import read_record

    structure = load_structure(structure_path)
    points = chosen_points(structure, at)
    require_new_output(out, structure_path, record_path)
    if stiffness is not None:
        structure = with_stated_stiffness(structure, stiffness)
    record, identification = read_record(record_path), None
    if stiffness is None:
        from twin.identification import identify

        identification = identify(structure, record, device=device)
        if identification.stiffness is None:
            reasons = " ".join(identification.reasons)
            raise NoAnswerError(f"{record_path}: gives no stiffness. {reasons} State one with --stiffness.")
    deliver(structure, ForceEstimator(structure, identification).pieces(record, points, acceleration=False), out)
