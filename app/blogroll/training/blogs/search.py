"""A small, deterministic search over settings that vary by factors."""

from collections.abc import Callable, Mapping, Sequence

Values = dict[str, float]

# Times 1/√questions: about the share by which chance separates two close settings on the same questions.
_CHANCE = 0.3


def climb(
    score: Callable[[Values], float],
    start: Values,
    moves: Sequence[Values],
    bounds: Mapping[str, tuple[float, float]],
    trials: int,
    questions: int,
) -> Values:
    """Repeat each move, or else its inverse, while it clearly helps. Scores at most `trials` settings."""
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

    best, before, least_gain = start, None, 1 + _CHANCE / questions**0.5
    while best != before:
        before = best
        for move in moves:
            for power in (1, -1):
                while value(best) * least_gain < value(step := moved(best, move, power)):
                    best = step
    return best
