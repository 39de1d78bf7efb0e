"""Keys, the running of jobs and sweeps, health and recovery."""
