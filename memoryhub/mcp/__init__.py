"""MemoryHub as an MCP server, over streamable HTTP and over stdio."""
