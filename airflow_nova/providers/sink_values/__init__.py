"""Converts columns for a sink, exactly or not at all."""
