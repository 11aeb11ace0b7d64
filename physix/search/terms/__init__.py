"""What a law may hold."""
