"""A read-only NNTP server (RFC 3977) that shows folders as newsgroups."""
