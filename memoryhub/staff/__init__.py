"""Staff accounts, their roles and their second factors."""
