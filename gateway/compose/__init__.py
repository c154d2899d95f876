"""Writes items and answers as mail."""
