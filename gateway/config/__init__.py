"""The home folder, the settings and the preferences."""
