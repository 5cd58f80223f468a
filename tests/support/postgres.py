"""A real Postgres for tests and benchmarks."""
