"""How green a city looks from its streets."""
