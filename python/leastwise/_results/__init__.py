"""What the fitting calls return."""
