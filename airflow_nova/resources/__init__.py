"""Typed models, validation, placeholders, schedules and bundle files."""
