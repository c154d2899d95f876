"""The two ways in which a command fails. The text goes to the client, and never repeats what it sent."""


class Bad(Exception):
    """The client broke the protocol."""


class No(Exception):
    """The command was understood, and cannot be done."""
