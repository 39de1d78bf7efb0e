"""The console, where staff run the service and reviewers audit it. See docs/console.md."""
