"""What every service builds on: actors, people, envelopes, disclosure, storage, audit events and jobs."""
