"""Real servers and the built program, for the integration tests, the benchmark and the demo."""
