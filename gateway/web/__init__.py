"""HTTP: conditional GET within limits, under the address policy."""
