"""Runs a recipe's rules on columns of values: SQL, reference lists and Python."""
