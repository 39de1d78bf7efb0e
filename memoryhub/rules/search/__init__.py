"""What goes into the search index, and how a query is ranked against it."""
