"""Django's PostgreSQL backend, made to notice an outage and its end quickly."""
