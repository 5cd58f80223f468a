"""Who may see and change what in the lake."""
