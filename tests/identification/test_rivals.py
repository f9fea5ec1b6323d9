"""Structures and loads that are not what the file says. A wide interval passes; a narrow wrong one does not."""

import numpy as np
import pytest

import twin
from tests.support.oscillators import ambient, record_of
from tests.support.scenarios import CLAMPED, EIGHT, restrained, supports
from tests.support.specimens import structure
from tests.support.trials import PLACES, along, span, trial
from twin.identification.vibration.doubling import doublings
from twin.identification.vibration.starts import starts_of
from twin.modal.survey import survey
from twin.simulator import Ambient, Damage, Family, Lorries, Trains, Vortices
from twin.structure.known_modes import KnownMode
from twin.structure.reduced import model_of


def road_span(kind="displacement"):
    """30 m long, with a first mode of 3.2 Hz."""
    size = {"length": "30 m", "EI": "4e10 N*m^2", "mass_per_length": "12000 kg/m"}
    return structure(along((kind,), (4, 8.7, 12.6, 17.4, 22, 25.8)), beam=size | {"supports": supports(0, 30)})


def knowing(stated, hertz, order=1):
    known = KnownMode(order=order, between=(f"{0.95 * hertz} Hz", f"{1.05 * hertz} Hz"))
    return stated.model_copy(update={"known_modes": (known,)})


def answer(made, stated=None):
    result = twin.identify(stated or made.structure, made.record)
    assert len(result.reason_codes) == len(result.reasons)
    assert result.measured_modes
    return result


def assert_covered(result, made, *, within):
    assert result.stiffness is not None, result.reasons
    assert abs(result.stiffness.value - made.stiffness) < 4 * result.stiffness.std
    assert result.stiffness.repeatability <= result.stiffness.std < within * made.stiffness


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loads", "within"),
    [
        ([Ambient(level=0.02), Trains(every=60, speed=50, coach_length=26.4)], 0.005),
        ([Ambient(level=0.1), Lorries(every=5)], 0.01),
        ([Ambient(level=0.3), Vortices(frequency=2.7, cycles=50)], 0.005),
    ],
)
def test_the_rhythm_of_a_load_is_not_taken_for_the_span(loads, within):
    made = trial(road_span(), loads=loads, seconds=240)
    assert_covered(answer(made), made, within=within)


@pytest.mark.parametrize(("ratio", "level"), [(0.975, 1.0), (1.025, 0.5)])
def test_a_second_family_within_the_peaks_widens_the_interval(ratio, level):
    made = trial(span(), families=[Family(kind="lateral", ratio=ratio, level=level)], damping=0.015, seconds=600)
    result = answer(made)
    assert result.reason_codes == ("second_family",)
    assert abs(result.stiffness.value - made.stiffness) > 4 * result.stiffness.repeatability
    assert_covered(result, made, within=0.05)


@pytest.mark.parametrize(("ratio", "least", "most"), [(1.0, 0, 1e-3), (1.025, 1, np.inf)])
def test_a_second_family_is_sought_in_peaks_that_have_neighbours(ratio, least, most):
    hertz, shapes = np.array([20, 23]), np.sin(np.pi * np.outer([1, 2, 1, 2], PLACES) / 10)
    record = record_of(ambient(np.random.default_rng(0), np.r_[hertz, ratio * hertz], [0.015] * 4, shapes, 600))
    found = survey(record.channels, dict.fromkeys(record.channels, 2))
    odds, _ = doublings(found.spectra, {one: one.omega for one in found.resonances}, np.empty(0))
    assert least < odds.sum() < most


def test_a_family_whose_first_mode_is_too_faint_to_find_is_still_a_candidate():
    hertz, shapes = 3.14 * np.array([1.1, 4, 4.4]), np.sin(np.pi / 10 * np.outer([1, 2, 2], PLACES))
    modes = [ambient(np.random.default_rng(n), [one], [0.01], shapes[[n]], 300) for n, one in enumerate(hertz)]
    noise = np.random.default_rng(3).standard_normal(modes[0].shape)
    values = noise + sum(size * mode / mode.std() for size, mode in zip((0.07, 0.3, 0.5), modes, strict=True))
    result = twin.identify(span(), record_of(values))
    assert (len(result.measured_modes), result.reason_codes) == (3, ("other_reading",))
    assert sorted(one.value for one in result.candidates) == pytest.approx([4e6, 4e6 * 1.21], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("ratio", [0.7, 1.2])
def test_a_second_family_is_a_candidate_whatever_the_design_value_and_known_modes_settles_it(ratio):
    made = trial(span(("acceleration",)), families=[Family(kind="lateral", ratio=ratio, level=1.5)])
    for design in (0.7, 1.4):
        result = answer(made, made.structure.with_stiffness(design * made.stiffness))
        assert (result.status, result.reason_codes) == ("refused", ("ambiguous",))
        values = sorted(one.value / made.stiffness for one in result.candidates)
        assert values == pytest.approx(sorted([1, ratio**2]), rel=0.01)
    assert_covered(answer(made, knowing(made.structure, made.frequencies[0])), made, within=0.003)


@pytest.mark.slow
def test_torsion_seen_from_one_parapet_is_left_out():
    made = trial(span(("acceleration",)), families=[Family(kind="torsional", ratio=1.6, level=1.5, sides=(1,))])
    assert_covered(answer(made), made, within=0.005)


def test_known_modes_that_no_peak_bears_out_is_refused():
    made = trial(span(), seconds=60)
    assert answer(made, knowing(made.structure, made.frequencies[0])).status == "accepted"
    assert answer(made, knowing(made.structure, 7.7)).status == "refused"
    with pytest.raises(twin.InputError, match="only the lowest 12 modes"):
        twin.identify(knowing(made.structure, 7.7, order=20), made.record)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("true", "stated", "rate", "code"),
    [
        ({"supports": restrained("3e5 N*m/rad")}, {}, 100, "restraint"),
        ({"supports": restrained("3e5 N*m/rad")}, {}, 16, None),
        ({"supports": supports(0, rotational_stiffness="2.5e7 N*m/rad")}, {"supports": CLAMPED}, 100, "soft_clamp"),
        ({"shear_stiffness": "4e7 N"}, {}, 200, "shear"),
    ],
)
def test_what_the_file_leaves_out_is_covered_by_std_and_not_by_repeatability(true, stated, rate, code):
    kinds, places = ("acceleration",), (4.7, 9.3)
    made = trial(span(kinds, places, **true), stated=span(kinds, places, **stated), rate=rate)
    result = answer(made)
    assert result.status == "degraded"
    assert code is None or code in result.reason_codes
    assert_covered(result, made, within=0.3)
    assert abs(result.stiffness.value - made.stiffness) > 3 * result.stiffness.repeatability


@pytest.mark.slow
def test_the_repeatability_of_a_member_that_misfits_is_the_scatter_between_its_records():
    made = trial(span(supports=restrained("1.2e5 N*m/rad")), stated=span(), seconds=1200)
    windows = [(made.structure, made.record.between(start, start + 100)) for start in range(0, 1200, 100)]
    found = [result.stiffness for result in twin.identify_many(windows)]
    scatter = np.std([one.value for one in found], ddof=1)
    assert 0.3 < scatter / np.median([one.repeatability for one in found]) < 1.6
    assert min(one.std for one in found) > 4 * scatter


def test_a_first_mode_above_half_the_rate_is_named_as_an_alias_until_it_is_known():
    made = trial(span(), rate=2.3, seconds=1200, filtered=False)
    result = answer(made)
    assert (result.status, result.reason_codes) == ("refused", ("alias",))
    assert result.candidates[0].frequency_hz == pytest.approx(made.frequencies[0], rel=0.005)
    assert_covered(answer(made, knowing(made.structure, made.frequencies[0])), made, within=0.25)


def test_the_aliases_of_higher_modes_check_the_first():
    made = trial(span(), rate=17.5, seconds=600, filtered=False)
    result = answer(made)
    assert "read_from_alias" in result.reason_codes
    assert_covered(result, made, within=0.005)


@pytest.mark.parametrize(
    ("keys", "suspect"),
    [
        ({"EI": "4e6 kN*m^2"}, "EI (N or kN)"),
        ({"mass_per_length": "0.1 kg/m"}, "the mass (kg or t)"),
        ({"length": "10 mm", "supports": supports(0, 0.01), "places": (0.0013, 0.0042, 0.0073)}, "the size (m or mm)"),
    ],
)
def test_a_slip_of_a_thousand_in_a_unit_is_named(keys, suspect):
    made = trial(span(places=(1.3, 4.2, 7.3)), seconds=60)
    result = answer(made, span(**({"places": (1.3, 4.2, 7.3)} | keys)))
    assert (result.status, result.reason_codes) == ("refused", ("unit_slip",))
    assert suspect in result.reasons[0]


def test_a_first_mode_that_the_record_lacks_is_spoken_of():
    def high_passed(time, values):
        return time, np.fft.irfft(np.fft.rfft(values) * (np.fft.rfftfreq(len(time), 0.01) > 6))

    made, rng = trial(span(), seconds=120).spoiled(high_passed), np.random.default_rng(0)
    made = made.spoiled(lambda time, values: (time, values + 0.1 * values.std() * rng.standard_normal(len(time))))
    result = answer(made)
    assert "lowest_mode_missing" in result.reason_codes
    assert_covered(result, made, within=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["displacement", "strain"])
def test_a_local_loss_is_not_laid_on_the_sensors(kind):
    true = span((kind,), EIGHT, zones=12)
    made = trial(true, stated=span((kind,), EIGHT), damage=[Damage(loss=0.8, zone=5)], rate=200, seconds=120)
    result = answer(made)
    assert (result.status, result.sensors) == ("degraded", ())
    assert "shape_misfit" in result.reason_codes


def test_the_eighth_sensor_is_not_corrected_when_seven_stop():
    made = trial(span(places=EIGHT))
    made = made.spoiled(lambda time, values: (time[:9000], values[:9000]), *(f"s{n}" for n in range(1, 8)))
    result = answer(made)
    assert result.sensors == ()
    assert_covered(result, made, within=0.005)


@pytest.mark.parametrize(
    ("code", "stated", "departed"),
    [
        ("restraint", {}, lambda amount: {"supports": restrained(f"{amount * np.pi**2 / 4 * 4e5} N*m/rad")}),
        ("bedding", {}, lambda amount: {"foundation_stiffness": f"{amount * np.pi**4 * 400} N/m^2"}),
        ("shear", {}, lambda amount: {"shear_stiffness": f"{np.pi**2 * 4e4 / amount} N"}),
        (
            "soft_clamp",
            {"supports": CLAMPED},
            lambda amount: {"supports": supports(0, rotational_stiffness=f"{4 * 4e5 / amount} N*m/rad")},
        ),
    ],
)
def test_a_rival_changes_the_modes_as_the_member_with_it_does(code, stated, departed):
    (start,) = starts_of(model_of(span(**stated)))
    table = start.explanations
    row = [index for index, rival in enumerate(table.rivals) if rival and rival.code == code][-3]
    other = model_of(span(**departed(table.rivals[row].amounts[-3]))).design
    assert table.log_squares[row, :4] == pytest.approx((other.log_squares - start.member.log_squares)[:4], rel=0.02)
    assert np.abs(start.member.shapes + table.shapes[row])[:4] == pytest.approx(np.abs(other.shapes[:4]), abs=1e-4)


def test_a_slender_member_is_never_softer_in_shear_than_a_sandwich_panel():
    slender = {"EI": "4e4 N*m^2", "mass_per_length": "400 kg/m"}
    (start,) = starts_of(model_of(span(**slender)))
    table = start.explanations
    softest = [index for index, rival in enumerate(table.rivals) if rival and rival.code == "shear"][-1]
    sandwich = model_of(span(**slender, shear_stiffness=f"{400 * 200**2} N")).design
    changes = sandwich.log_squares - start.member.log_squares
    assert table.log_squares[softest, :4] == pytest.approx(changes[:4], rel=0.02)
