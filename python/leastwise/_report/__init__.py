"""Results as text, warnings and pictures."""
