"""Outside systems, a package each, behind small protocols."""
