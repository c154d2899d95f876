"""Decides whether an entry is new, known or an edit. `docs/items.md` gives the rules in words."""
