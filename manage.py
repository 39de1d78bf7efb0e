#!/usr/bin/env python
"""The `memoryhub` command, run from a checkout."""

from memoryhub.cli import main

if __name__ == "__main__":
    main()
