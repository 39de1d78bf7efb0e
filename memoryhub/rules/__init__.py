"""Pure functions: no Django, no database, no network."""
