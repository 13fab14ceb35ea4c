"""What to fit: the terms, and the constraints and penalties on them."""
