"""MCP over streamable HTTP. Only `server` imports the SDK, and it is loaded on first use."""
