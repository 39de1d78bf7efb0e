"""Make the recall benchmark's data files from their public sources."""
