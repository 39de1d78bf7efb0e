"""The process and its servers: `up`, logs, request metering and the database backend."""
