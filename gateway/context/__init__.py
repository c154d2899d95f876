"""What all work for an account starts from: the `App`, its preferences and its job locks."""
