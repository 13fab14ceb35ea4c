"""The fitting calls."""
