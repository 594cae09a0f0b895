"""Learning which streets people prefer from their ratings, after Takizawa and Kinugawa (2020)."""
