"""The `ingest` task: moves tables from a source into a sink, exactly once."""
