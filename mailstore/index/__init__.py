"""Gives a Maildir's messages lasting numbers, for the servers. The Maildir holds the truth; this can be rebuilt.

Everything here may block on the disk, and is safe to call from several threads.
"""
