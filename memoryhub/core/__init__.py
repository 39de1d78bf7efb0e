"""What every feature builds on: actors, people, the memory row, disclosure, jobs and the ledger."""
