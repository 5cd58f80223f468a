"""The `nova` command and the one-machine launcher."""
