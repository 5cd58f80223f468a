"""Follows Postgres's log of changes through a replication slot and `pgoutput`."""
