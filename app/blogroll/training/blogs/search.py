"""A small, deterministic search over settings that vary by factors."""

from collections.abc import Callable, Mapping, Sequence

Values = dict[str, float]

_LEAST_GAIN = 1.003  # a smaller step up is as likely to be chance


def climb(
    score: Callable[[Values], float],
    start: Values,
    moves: Sequence[Values],
    bounds: Mapping[str, tuple[float, float]],
    trials: int,
) -> Values:
    """Repeat each move, or else its inverse, while it helps. Scores at most `trials` distinct settings."""
    scores: dict[tuple[float, ...], float] = {}

    def value(settings: Values) -> float:
        key = tuple(round(number, 6) for number in settings.values())
        if key not in scores and len(scores) < trials:
            scores[key] = score(settings)
        return scores.get(key, 0.0)

    def moved(settings: Values, move: Values, power: int) -> Values:
        return {
            name: min(max(number * move.get(name, 1) ** power, bounds[name][0]), bounds[name][1])
            for name, number in settings.items()
        }

    best, before = start, None
    while best != before:
        before = best
        for move in moves:
            for power in (1, -1):
                while value(best) * _LEAST_GAIN < value(step := moved(best, move, power)):
                    best = step
    return best
