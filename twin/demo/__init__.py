"""`twin demo`: the whole twin on simulated structures. Only the samples are invented; every result is identified."""

from twin.demo.show import run_demo

__all__ = ["run_demo"]
