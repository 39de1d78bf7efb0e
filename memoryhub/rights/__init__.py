"""A person's rights over their memory: controls, forgetting, export and erasure."""

# What an export calls itself, and so how an import knows one.
FORMAT, VERSION = "memoryhub", 1
