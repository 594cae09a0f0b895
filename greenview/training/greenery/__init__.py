"""Training and evaluating greenery models."""
