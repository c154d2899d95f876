"""Empties the outbox into a Maildir or a remote account."""
