"""Copy the database to one file and back, over an ordinary connection, while it is in use."""
