"""Follows the row-based binary log."""

from airflow_nova.providers.mysql.binlog.log import Binlog

__all__ = ["Binlog"]
