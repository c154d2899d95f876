"""Stores and serves mail. Knows nothing of feeds."""
