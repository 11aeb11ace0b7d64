"""Which forms are worth simulating."""
