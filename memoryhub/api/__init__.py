"""The HTTP API: each operation parses, calls one service, and renders."""
