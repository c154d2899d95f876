"""The long-running process: its clock and its servers."""
