"""Finds the structure of a stored message, as offsets into its bytes. Nothing is ever re-serialised."""
