"""What a language model is told of an episode."""
