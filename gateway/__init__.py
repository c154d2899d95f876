"""Turns feeds into mail."""

__version__ = "0.1.0"
