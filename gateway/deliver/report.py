"""How a round of delivery went."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Delivery:
    delivered: int = 0
    waiting: int = 0
    """Left behind because of `error`."""
    error: str = ""
    asked_to_wait: float = 0
    set_aside: int = 0
