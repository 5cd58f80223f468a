"""Spreads a load over several Airflow tasks: whole tables, and the ranges of a large one.

A snapshot lives only as long as its transaction. So the task that plans a table's read stays for all of it,
takes ranges itself, and commits. The others only ever speed it up.
"""
