"""Pages: what the portal and the console share. docs/pages.md explains how to build one."""
