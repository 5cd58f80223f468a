"""A user's own dlt source. It is code, so it runs in a process of its own."""
