"""relog's speed and memory, beside PostgreSQL's built-in subscription. Run it with `make bench`."""
