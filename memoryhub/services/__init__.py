"""One module per use. docs/architecture.md explains how they fit together."""
