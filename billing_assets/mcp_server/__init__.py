"""`billing mcp`: the reports as tools for an AI assistant."""
