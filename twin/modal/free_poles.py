"""The pole that rings freely in one band, and the poles that ring beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.modal.bands import MEMORY, Band, responses, taper_of, unevenness, within
from twin.modal.candidate import ModeCandidate, is_plausible, pull_of_vehicles
from twin.modal.cross_spectra import refocused
from twin.modal.motion import FREE, LOUD, BandMotion, Sampled, earlier, error_variance, rhythm, total
from twin.modal.peaks import Peak
from twin.signals.arrays import Tensor, fetch, kernel, power_of, put, ramp, xp
from twin.signals.spectra import Complex

STEADY = 1.4  # the most unevenness of a load that counts as steady
FINEST = 0.01  # of its decay rate: no real pole keeps to its place more closely
LAGS = 4  # of the search for the poles in a band, which finds up to one fewer
FAINTEST = 0.04  # the least share of a band's power that such a pole has
TOGETHER = 5.0  # times the load, from which a second combination of channels rings too
ROUNDS = 7  # of weighing the moments and measuring the turn again


class PoleStart(NamedTuple):
    band: Band  # of an even length, centred on its peak
    turn: complex
    notches: Sequence[complex]  # the turns of poles that are filtered out first


@dataclass(frozen=True, eq=False)
class PoleReading:
    """One band's reading of a pole."""

    mode: ModeCandidate
    decay: float  # its decay rate, in deviations
    rhythm: float  # of the load under which it was read; 1 if that is random, or if it rings freely
    siblings: list[Peak]  # poles that ring with it in other shapes


@dataclass
class _Following:
    """The bands whose pole is still being followed."""

    numbers: NDArray[np.intp]  # of their requests
    series: Tensor  # (band, channel, time)
    weights: Tensor  # (band, channel)
    shape: Tensor
    turn: Tensor
    motion: BandMotion
    level: Tensor  # of the load
    instrument: Tensor

    def keep(self, wanted: NDArray[np.bool_]) -> bool:
        """Drops the others, and says whether any is left."""
        if wanted.any() and not wanted.all():
            rows, self.numbers = put(np.flatnonzero(wanted)), self.numbers[wanted.ravel()]
            vars(self).update({name: own[rows] for name, own in vars(self).items() if name != "numbers"})
        return bool(wanted.any())

    def focus(self, weights: Tensor, shape: Tensor, wanted: Tensor = True) -> None:
        self.weights, self.shape = weights, shape
        self.motion = self.motion.following(_filtered(weights, self.series), wanted)
        self.level = self.motion.level(self.motion.load(self.turn))


@kernel(lambda one: ((one.band.length, one.band.channels.count, len(one.notches)), one.band.length * 16))
def read_pole(starts: list[PoleStart]) -> Iterable[PoleReading | None]:
    """None where nothing rings on by itself."""
    bands, count = [one.band for one in starts], starts[0].band.length
    taper = taper_of(count) + put(np.zeros((len(bands), 1), complex))
    for notch in put(np.array([one.notches for one in starts], complex).T[..., None]):
        taper = taper * (1 + notch * xp.exp(-2j * np.pi / count * ramp(count)))
    values = xp.stack([band.channels.values[:, band.bins] for band in bands])
    series = xp.fft.ifft(earlier(values * taper[:, None], count // 2))
    weights, shape = put([band.peak.weights for band in bands]), put([band.peak.shape for band in bands])
    motion = BandMotion.of(_filtered(weights, series), _sampled(bands), MEMORY + len(starts[0].notches))
    turn = put([[complex(one.turn)] for one in starts])
    level = motion.level(motion.load(turn))
    poles = _Following(np.arange(len(bands)), series, weights, shape, turn, motion, level, turn)
    found = _read(poles, bands, values, taper) if _follow(poles) else {}
    return [found.get(number) for number in range(len(starts))]


def _follow(poles: _Following) -> bool:
    """Reweighs the moments by their load, and measures the turn again. Returns whether any pole is left."""
    if not poles.keep(*fetch(poles.motion.is_heard)):
        return False
    for number in range(ROUNDS):
        poles.instrument = poles.motion.instrument(poles.motion.worth(poles.level))
        poles.turn = total(poles.instrument, earlier(poles.motion.signal, -1))
        poles.level = poles.motion.level(poles.motion.load(poles.turn))
        if number in (1, 3) and poles.series.shape[1] > 1:
            found = poles.motion.contrasts(poles.series, poles.turn, poles.level)
            poles.focus(*refocused(poles.weights, poles.shape, found))
        if number == 3:
            poles.motion = poles.motion.above_hum(poles.turn)
        if number in (1, 2) and not poles.keep(*fetch(poles.motion.evidence(poles.turn) >= 4 * (number - 2))):
            return False
    return True


def _read(poles: _Following, bands: list[Band], values: Tensor, taper: Tensor) -> dict[int, PoleReading]:
    """Of the poles that may be modes, by the numbers of their requests."""
    count = taper.shape[1]
    together = _part_those_ringing_together(poles) if poles.series.shape[1] > 1 else {}
    turns, all_weights, shapes = fetch(poles.turn, poles.weights, poles.shape)
    peaks: dict[int, Peak] = {}
    for number, (turn,), weights, shape in zip(poles.numbers.tolist(), turns, all_weights, shapes, strict=True):
        channels, peak, bins = bands[number]
        pole = _pole(turn, bins)
        own = Peak(abs(pole), -pole.real, 0.0, peak.floor, weights, shape)
        central = abs(pole.imag - bins.start - count / 2) < count / 4
        if is_plausible(own) and central and channels.spectra.usable[round(pole.imag)]:
            peaks[number] = own
    kept = np.isin(poles.numbers, [*peaks])
    if not poles.keep(kept):
        return {}
    motion, turn, level, rows = poles.motion, poles.turn, poles.level, put(poles.numbers)
    load, shares = motion.load(turn), (poles.instrument * motion.signal).real
    power, angle = power_of(_filtered(poles.weights, values[rows])), xp.log(turn) * (count / (2 * np.pi))
    top = abs(ramp(count) - count / 2 - angle.imag) < (-angle.real).clip(1)
    table = [
        xp.sqrt(error_variance(poles.instrument * load)) / abs(turn),
        *motion.course(turn, level),
        4 / np.pi * (power * top).sum(1, keepdims=True) / top.sum(1, keepdims=True).clip(1),
        power.sum(1, keepdims=True),
        total(shares, xp.log(motion.power * (1 - abs(turn) ** 2) / level + 1e-300)),
        *motion.persistence(turns[kept], shares),
        unevenness(within(power_of(load)))[:, None],
        motion.evidence(turn),
        rhythm(load * abs(poles.instrument), motion.memory),
    ]
    over_bins, found = earlier(xp.fft.ifft(poles.instrument), count // 2) * taper[rows], {}
    for number, instrument, own in zip(peaks, over_bins, *fetch(xp.concat(table, axis=1)), strict=True):
        width_std, spread, drift = own[:3] * count / (2 * np.pi)
        height, energy, freedom, held, stopped, uneven, evidence, regular = own[3:].tolist()
        rings, peak, bins = bool(freedom > np.log(FREE)), replace(peaks[number], height=height), bands[number].bins
        if stopped > 1 / 3 or (not rings and (held > 0.5 or uneven < STEADY)):
            continue
        pull = 0 if rings else pull_of_vehicles(peak, uneven)
        centre_std = np.sqrt(width_std**2 + spread**2 + pull**2 + (FINEST * peak.half_width) ** 2)
        mode = ModeCandidate(peak, centre_std, width_std, drift, evidence, bins, energy, rings, instrument)
        siblings = list(filter(is_plausible, (_sibling(bands[number], other) for other in together.get(number, []))))
        found[number] = PoleReading(mode, peak.half_width / width_std, 1 if rings else regular, siblings)
    return found


class _Ringing(NamedTuple):
    turn: complex
    weights: Complex
    shape: Complex
    blend: Complex  # of the instruments of the band's contrasts, into one to which the other poles are orthogonal


def _part_those_ringing_together(poles: _Following) -> dict[int, list[_Ringing]]:
    """Close modes that one blow starts are coherent, so only their turns can part them.

    Each band goes on with the nearest, and the others are returned by the number of its request.
    """
    motion, (ratios, weights, shapes) = poles.motion, poles.motion.contrasts(poles.series, poles.turn, poles.level)
    (counts,) = fetch((ratios[:, :LAGS] * motion.heard.shape[1] > TOGETHER * motion.heard.sum(1)[:, None]).sum(1))
    if counts.max() < 2:
        return {}
    signals = weights[:, : counts.max()].conj() @ poles.series
    instruments = motion.worth(poles.level)[:, None] * earlier(signals, motion.memory).conj()
    products = xp.stack([each @ instruments.mT for each in (signals, earlier(signals, -1))], axis=1)
    products, weights, shapes, *own = fetch(products, weights, shapes, poles.turn[:, 0], poles.weights, poles.shape)
    table, others = [*map(np.copy, own), np.zeros(products.shape[::2], complex)], {}
    for row in np.flatnonzero(counts > 1).tolist():
        count = counts[row]
        now, later = products[row, :, :count, :count]
        found = _ringing(now, later, weights[row, :count], shapes[row, :count])
        if sum(abs(one.turn) > abs(own[0][row]) ** 3 for one in found) > 1:  # else the rest was only the blow itself
            nearest, *others[int(poles.numbers[row])] = sorted(found, key=lambda one: abs(one.turn - own[0][row]))
            table[0][row], table[1][row], table[2][row], table[3][row, :count] = nearest
    if others:
        parted, poles.turn = put(table[3].any(1, keepdims=True)), put(table[0][:, None])
        poles.instrument = xp.where(parted, (put(table[3])[:, None] @ instruments)[:, 0], poles.instrument)
        poles.focus(put(table[1]), put(table[2]), parted)
    return others


def _ringing(now: Complex, later: Complex, weights: Complex, shapes: Complex) -> list[_Ringing]:
    """From the products of some signals with their instruments, as they are and one sample on."""
    inverse = np.linalg.pinv(now)
    turns, mixing = np.linalg.eig(later @ inverse)
    weights, shapes = np.linalg.pinv(mixing).conj() @ weights, mixing.T @ shapes
    sizes = np.linalg.norm(shapes, axis=1, keepdims=True)
    return list(map(_Ringing, turns, weights * sizes, shapes / sizes, (inverse @ mixing).T / sizes))


def _sibling(band: Band, other: _Ringing) -> Peak:
    pole = _pole(other.turn, band.bins)
    return replace(band.peak, centre=pole.imag, half_width=-pole.real, weights=other.weights, shape=other.shape)


@kernel(lambda band: (band.length, band.length * 16))
def strongest_turns(bands: list[Band]) -> Iterable[Complex]:
    """The turns of the few strongest poles, from the moments at which the signal falls: a matrix pencil."""
    count, sampled = bands[0].length, _sampled(bands)
    signal = xp.fft.ifft(earlier(responses(bands, count, clear=False) * taper_of(count), count // 2))
    future, power = xp.stack([earlier(signal, -lag) for lag in range(LAGS + 1)], axis=1), power_of(signal)
    after = sum(earlier(power, -lag) for lag in range(1, LAGS + 1))
    before = earlier(after, LAGS + MEMORY)
    falling = sampled.mask & (before > LOUD * sampled.quiet(after)) & (before > after)
    past = earlier(future[:, :-1], LAGS + MEMORY - 1).conj() * (falling / (before + after + 1e-300))[:, None]
    (products,) = fetch(future @ past.mT)
    for own, left, strengths, right in zip(products, *np.linalg.svd(products[:, :-1]), strict=True):
        rank = np.count_nonzero(strengths[:-1] > FAINTEST * strengths[0])
        yield np.linalg.eigvals(left[:, :rank].conj().T @ own[1:] @ right[:rank].conj().T / strengths[:rank])


def _pole(turn: complex, bins: slice) -> complex:
    """In bins."""
    return complex(np.log(turn + 1e-300) * (bins.stop - bins.start) / (2 * np.pi) + 0.5j * (bins.start + bins.stop))


def _sampled(bands: list[Band]) -> Sampled:
    return Sampled.of(np.array([band.channels.spectra.sampled(band.length) > 0.5 for band in bands]))


def _filtered(weights: Tensor, series: Tensor) -> Tensor:
    return (weights.conj()[:, None] @ series)[:, 0]
