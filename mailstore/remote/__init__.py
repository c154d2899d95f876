"""A client for an account on somebody else's IMAP server."""
