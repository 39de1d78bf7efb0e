"""Facts: the conflict table, edits, questions and decay."""
