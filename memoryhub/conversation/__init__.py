"""Messages, the sessions and tasks that they belong to, and the session quota."""
