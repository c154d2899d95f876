"""Values and small helpers that every layer uses."""
