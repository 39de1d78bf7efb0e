"""What is recorded about requests: ids, counts and times, never text. Nothing here needs Django."""
