"""Times Nova against its peers: `python -m benchmarks --help`."""
