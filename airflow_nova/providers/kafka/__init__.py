"""Kafka topics of JSON messages as a source."""
