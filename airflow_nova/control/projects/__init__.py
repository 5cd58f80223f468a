"""Governance projects: a recipe under version control, its sources and its runs."""
