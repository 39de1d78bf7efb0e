"""What tests, benchmarks and scripts share: scratch hubs, scripted servers and fixtures."""
