"""Static pages on which people rate streets."""
