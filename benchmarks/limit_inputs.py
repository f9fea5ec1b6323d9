"""Large inputs for benchmarks.limits, made cheaply. Libraries are imported late, to keep that process small."""

import os
import zipfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

BEAM = """id = "bridge"
[beam]
length = "24 m"
EI = "1.5e9 N*m^2"
mass_per_length = "1200 kg/m"
damping_ratio = 0.01
supports = [{ x = "0 m", kind = "pinned" }, { x = "24 m", kind = "pinned" }]
"""
PLATE = """id = "floor"
sensors = [{{ id = "s1", measures = "displacement", unit = "mm", x = "0.3 m", y = "0.4 m" }}]
[plate]
length_x = "{} m"
length_y = "1 m"
D = "1e7 N*m"
mass_per_area = "500 kg/m^2"
poisson_ratio = 0.2
edges = {{ x_min = "pinned", x_max = "pinned", y_min = "pinned", y_max = "pinned" }}
"""
SENSOR = '[[sensors]]\nid = "s{}"\nmeasures = "displacement"\nunit = "mm"\nx = "1 m"\n'
LOAD = '[[loads]]\nforce = "1 kN"\nx = "9 m"\n'
AXLE = '[[stages.loads]]\nforce = "1 kN"\nx = "{} mm"\n'
SITE = 'structures = ["beam.toml"]\n[mqtt]\n'
SOURCE = '[[sources]]\nstructure = "bridge"\nsensor = "s3"\ntopic = "json"\ntime = "t"\nvalues = "v"'


def text(content: str) -> Callable[[Path], object]:
    return lambda path: path.write_text(content)


def scenario(seconds: float, rate: float) -> str:
    return f'duration = "{seconds} s"\nsample_rate = "{rate} Hz"\n{LOAD}'


def spread_sensors(count: int) -> str:
    return "".join(SENSOR.format(n).replace("1 m", f"{23 * n / (count + 1)} m") for n in range(1, count + 1))


def table(rows: int) -> str:
    return "time,s1\n" + "".join(f"{row / 100},1\n" for row in range(rows))


def sparse(opening: bytes, size: float, path: Path) -> None:
    path.write_bytes(opening)
    os.truncate(path, int(size))


def site(structures: int, path: Path) -> None:
    for number in range(structures):
        path.with_name(f"m{number}.toml").write_text(BEAM.replace("bridge", f"m{number}") + spread_sensors(2))
    path.write_text(SITE.replace("beam.toml", "m*.toml"))


def csv(rows: int, sensors: int, path: Path) -> None:
    with path.open("w") as file:
        file.write(",".join(["time", *(f"s{number + 1}" for number in range(sensors))]) + "\n")
        cells = ",1" * sensors + "\n"
        file.writelines(f"{row / 100}{cells}" for row in range(rows))


def parquet(rows: int, sensors: int, path: Path, *, step: int = 1) -> None:
    import polars as pl

    times = pl.LazyFrame({"time": (pl.int_range(rows, eager=True) / 100)[::step]})
    times.with_columns(pl.lit(1.0).alias(f"s{number + 1}") for number in range(sensors)).sink_parquet(path)


def workbook(rows: int, columns: int, path: Path, *, stray: str = "") -> None:
    """An empty workbook, whose sheet is then written as text."""
    from xlsxwriter import Workbook
    from xlsxwriter.utility import xl_col_to_name

    Workbook(empty := path.with_name("empty.xlsx")).close()
    name = "xl/worksheets/sheet1.xml"
    cells = "".join(f'<c r="{xl_col_to_name(column)}#"><v>#</v></c>' for column in range(columns))
    with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for part in set(parts.namelist()) - {name}:
            book.writestr(part, parts.read(part))
        with book.open(name, "w", force_zip64=True) as sheet:
            sheet.write(b"<worksheet><sheetData>")
            sheet.writelines(f"<row>{cells}</row>".replace("#", str(row + 1)).encode() for row in range(rows))
            sheet.write(f'<row><c r="{stray}"><v>1</v></c></row>'.encode() if stray else b"")
            sheet.write(b"</sheetData></worksheet>")


def _simulated(structure: Path, duration: str, path: Path) -> None:
    from twin.cli.main import app

    arguments = ["simulate", structure, "--out", path, "--duration", duration, "--rate", "200 Hz"]
    with redirect_stdout(None):
        app(list(map(str, arguments)), standalone_mode=False)


def record(path: Path) -> None:
    _simulated(path.with_name("beam.toml"), "1 min", path)


def long_record(path: Path) -> None:
    _simulated(path.with_name("footbridge.toml"), "4 h", path)
    assert path.stat().st_size > 199_000_000
    os.truncate(path, 199_000_000)


def longest_record(path: Path) -> None:
    _simulated(path.with_name("footbridge.toml"), "43.2 h", table := path.with_suffix(".parquet"))
    table.rename(path)
