"""Records what a release stores and offers, for the tests in `tests/upgrade`."""
