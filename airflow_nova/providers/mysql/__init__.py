"""Reads MySQL and MariaDB tables, and their binary log, into Arrow."""
