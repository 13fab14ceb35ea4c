"""Where the rows are, and how a call of the core reaches them."""
