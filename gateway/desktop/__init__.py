"""The user's own machine: its service manager, and Thunderbird's profile."""
