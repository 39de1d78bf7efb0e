"""How requests reach Django: limits, threads and what is recorded about each."""
