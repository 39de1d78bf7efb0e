"""The process and its servers: `up`, logs, request counts and the database backend."""
