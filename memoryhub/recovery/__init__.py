"""Backups, and making a restored database honour what happened since."""
