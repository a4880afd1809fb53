"""Splits a bill between friends."""


def split(cents: int, people: int) -> list[int]:
    """What each person pays, in cents."""
    if people < 1:
        raise ValueError("somebody has to pay")
    return [cents // people] * people
