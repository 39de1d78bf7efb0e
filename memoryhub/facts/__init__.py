"""What is known about a person: learning it, keeping its history, and asking when in doubt."""
