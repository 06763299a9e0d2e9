"""A forecast as a distribution, and its scores."""
