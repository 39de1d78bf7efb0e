"""Feed our parsers mutated input. Each must give a result or its own error, and nothing else."""
