"""A governance project's recipe."""
