"""From a file to checked arrays."""
