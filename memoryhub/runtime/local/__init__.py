"""What `memoryhub up` installs, starts and supervises on one machine. Nothing here needs Django."""
