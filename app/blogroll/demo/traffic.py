"""A made-up month of impressions, clicks and follows, so that the demo's charts have something to show."""

from random import Random

from blogroll.demo.community import Row, Tables

_MONTH = 30 * 86_400


def exposures(tables: Tables, seed: int, now: float) -> list[Row]:
    """Pretend that each recent follow came from a suggestion, among others that were passed over."""
    random = Random(seed)
    rows: list[Row] = []
    for follow in tables["follows"]:
        if follow["time"] > now - _MONTH:
            rows += [follow | {"kind": kind} for kind in ("impression", "click", "follow")]
    for _ in range(len(rows)):
        visit = {"user": random.choice(tables["users"])["id"], "time": now - random.randrange(_MONTH)}
        shown = [visit | {"blog": blog["id"]} for blog in random.sample(tables["blogs"], 5)]
        rows += [row | {"kind": "impression"} for row in shown]
        rows += [row | {"kind": "click"} for row in shown if random.random() < 0.08]
    return rows
