"""Everything that Nova fetches over HTTP from an address that a user gave: APIs, feeds and sites."""
