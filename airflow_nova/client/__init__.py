"""The Python client of the Nova API."""
