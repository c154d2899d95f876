"""Each thing that a user can ask for, once: typed arguments go in, and a typed result comes out."""
