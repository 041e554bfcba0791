"""Lengths of time on the command line."""

import re
from datetime import timedelta

import typer

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]+)?) ?([smhd])", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter("write a length of time such as 90s, 30m, 6h or 1d")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})
