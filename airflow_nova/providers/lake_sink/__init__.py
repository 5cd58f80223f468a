"""Iceberg as the destination of a load: Nova's own lake, or a catalog outside it."""
