"""Each command on files as a whole process, beside importing torch.

python -m benchmarks.commands [small] [usual] [large]
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from twin.examples import FLOOR, FOOTBRIDGE

MINUTES = {"small": 1, "usual": 10, "large": 100}  # of record; a scenario lasts as many seconds
MEMBERS = {"beam": (FOOTBRIDGE, "12", ""), "plate": (FLOOR, "4,3", 'y = "2 m"')}
SCENARIO = 'duration = "{} s"\nsample_rate = "200 Hz"\n[[loads]]\nforce = "2 kN"\nfrequency = "2 Hz"\nx = "3 m"\n{}'


def measured(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one Python process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(label: str, *arguments: object, repeats: int = 5) -> None:
    wall, cpu, megabytes = sorted(measured(*arguments) for _ in range(repeats))[repeats // 2]
    print(f"{label:24}{wall:7.2f} s{cpu:7.2f} s of CPU{megabytes:6.0f} MB", flush=True)


def commands(folder: Path, member: str, minutes: int) -> Iterator[list[object]]:
    structure, point, lane = MEMBERS[member]
    record, scenario = folder / "record.csv", folder / "scenario.toml"
    scenario.write_text(SCENARIO.format(minutes, lane))
    output = ["--at", point, "--out", folder / "fields.csv"]
    yield ["simulate", structure, "--out", record, "--duration", f"{minutes} min", "--rate", "200 Hz"]
    yield ["inspect", record]
    yield ["identify", structure, record]
    yield ["forces", structure, record, *output]
    yield ["forecast", structure, record, "--horizon", "3 s", *output]
    yield ["predict", structure, scenario, *output]


def main() -> None:
    show("import torch", "-c", "import torch")
    show("--help", "-m", "twin", "--help")
    for member, (structure, *_) in MEMBERS.items():
        show(f"check {member}", "-m", "twin", "check", structure)
        for size in sys.argv[1:] or MINUTES:
            with TemporaryDirectory() as folder:
                for command in commands(Path(folder), member, MINUTES[size]):
                    show(f"{command[0]} {member} {size}", "-m", "twin", *command, repeats=1 if size == "large" else 3)


if __name__ == "__main__":
    main()
