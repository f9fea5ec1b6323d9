"""Numerical libraries read their number of threads when they load."""

import os


def one_thread_each() -> None:
    """For this process and those it starts. On small problems, more threads only spin and take the workers' cores."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
