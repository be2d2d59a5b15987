"""Draws a replay's ROC and learning curves as SVG. Error rates span decades, so their axes are in logs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.evaluation.figures import area_above_roc
from filterd.evaluation.replay import Row

_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 610, 60, 390
_COLOURS = ("#0072b2", "#d55e00", "#009e73")
_POINTS = 200


class _Axis(NamedTuple):
    title: str
    ticks: Sequence[float]
    is_rate: bool = True

    def place(self, values: ArrayLike, start: int, end: int) -> NDArray[np.float64]:
        limits, numbers = np.array([self.ticks[0], self.ticks[-1]]), np.asarray(values, float)
        if self.is_rate:
            limits, numbers = np.log(limits), np.log(numbers.clip(limits[0]))
        return np.asarray(np.interp(numbers, limits, (start, end)))


def _rate(title: str) -> _Axis:
    return _Axis(title, (0.001, 0.01, 0.1, 1, 10, 100))


def roc_curve(rows: Sequence[Row]) -> str:
    ham, spam = (np.sort([row.score for row in rows if row.spam == kind]) for kind in (False, True))
    lines = np.unique(np.concatenate([ham, spam, [np.inf]]))
    junked = 100 * (len(ham) - ham.searchsorted(lines)) / max(len(ham), 1)
    missed = 100 * spam.searchsorted(lines) / max(len(spam), 1)
    title = "ROC: the errors at every junk line"
    return _chart(title, _rate("Ham junked, %"), _rate("Spam missed, %"), junked, {"": missed})


def learning_curve(rows: Sequence[Row]) -> str:
    spam, junked = np.array([(row.spam, row.junked) for row in rows]).T
    scores = np.array([row.score for row in rows])
    ends = np.unique(np.linspace(1, len(rows), _POINTS).astype(int))

    def so_far(errors: NDArray[np.bool], among: NDArray[np.bool]) -> NDArray[np.float64]:
        return np.asarray((100 * errors.cumsum() / among.cumsum().clip(1))[ends - 1])

    curves = {
        "1-ROCA": np.array([area_above_roc(scores[:end], spam[:end]) for end in ends], float),
        "Ham junked": so_far(junked & ~spam, ~spam),
        "Spam missed": so_far(spam & ~junked, spam),
    }
    messages = _Axis("Messages judged", np.linspace(0, len(rows), 5).round().tolist(), is_rate=False)
    return _chart("Learning curve", messages, _rate("Errors so far, %"), ends, curves)


def _chart(title: str, x: _Axis, y: _Axis, xs: ArrayLike, curves: Mapping[str, NDArray[np.float64]]) -> str:
    middle = (_LEFT + _RIGHT) // 2
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 450" font-family="sans-serif" '
        f'font-size="13" text-anchor="middle"><title>{title}</title>',
        '<rect width="640" height="450" fill="white"/>',
        f'<text x="{middle}" y="24" font-size="16">{title}</text>',
        f'<text x="{middle}" y="435">{x.title}</text>',
        f'<text transform="translate(22 {(_TOP + _BOTTOM) // 2}) rotate(-90)">{y.title}</text>',
    ]
    for tick, at in zip(x.ticks, x.place(x.ticks, _LEFT, _RIGHT), strict=True):
        parts.append(f'<path d="M{at:.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        parts.append(f'<text x="{at:.0f}" y="{_BOTTOM + 18}">{tick:g}</text>')
    for tick, at in zip(y.ticks, y.place(y.ticks, _BOTTOM, _TOP), strict=True):
        parts.append(f'<path d="M{_LEFT} {at:.0f}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{at + 4:.0f}" text-anchor="end">{tick:g}</text>')
    for number, (name, ys) in enumerate(curves.items()):
        pixels = np.column_stack([x.place(xs, _LEFT, _RIGHT), y.place(ys, _BOTTOM, _TOP)])[~np.isnan(ys)]
        points = " ".join(dict.fromkeys(f"{left:.0f},{top:.0f}" for left, top in pixels))
        colour = _COLOURS[number]
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="{middle + 130 * (number - 1)}" y="48" fill="{colour}">{name}</text>')
    return "\n".join([*parts, "</svg>\n"])
