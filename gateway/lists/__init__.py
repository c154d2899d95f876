"""Reads and writes subscription lists."""
