"""Governance: the operations that REST and MCP share, and their routes under /api/governance."""
