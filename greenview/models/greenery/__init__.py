"""Models that find the greenery in a view."""
