"""The SPINN's trained parameter is the answer, in a batch or alone, on any device."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import twin
from tests.support.scenarios import SOUND
from twin.identification.evidence import Misfit
from twin.identification.observation import Notes, observe
from twin_models.spinn.recorded.training import fit_all

MIXED = ("displacement", "accelerometers", "zones", "load test", "membrane", "unknown springs", "decay")


@pytest.fixture(scope="module")
def records():
    return [(made.structure, made.record) for made in (SOUND[name](1) for name in MIXED)]


def assert_alike(results, others):
    for result, other in zip(results, others, strict=True):
        assert result.stiffness.value == pytest.approx(other.stiffness.value, abs=0.02 * other.stiffness.std)
        assert result.stiffness.std == pytest.approx(other.stiffness.std, rel=0.02)


def test_the_answer_comes_from_the_periodogram_and_not_from_the_seeds(records):
    evidence = observe(*records[0], Notes())
    problem = evidence.problem(evidence.start, Misfit())

    def detuned(part):
        band = replace(part.band, omega=1.002 * part.band.omega, frequencies=part.band.frequencies / 1.002)
        return replace(part, band=band)

    misled = replace(problem, start=1.002**2 * problem.start, parts=tuple(map(detuned, problem.parts)))
    usual, found = fit_all([problem, misled], torch.device("cpu"))
    std = np.sqrt(usual.covariance[0, 0])
    assert abs(misled.start[0] - usual.parameters[0]) > 4 * std
    assert abs(found.parameters[0] - usual.parameters[0]) < 0.1 * std


def test_a_batch_gives_what_each_record_gives_alone(records):
    assert_alike(
        twin.identify_many(records, device="cpu"), [twin.identify(*record, device="cpu") for record in records]
    )


def test_no_tensor_is_made_on_the_default_device(records):
    structure, record = records[0]
    with torch.device("meta"):
        assert twin.identify(structure.with_stiffness(4.321e6), record, device="cpu").status == "accepted"


@pytest.mark.cuda
def test_cuda_agrees_with_the_cpu(records):
    on_gpu = twin.identify_many(records, device="cuda")
    assert {result.device for result in on_gpu} == {"cuda"}
    assert_alike(on_gpu, twin.identify_many(records, device="cpu"))
