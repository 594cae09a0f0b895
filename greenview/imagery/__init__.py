"""Decoding, tags, views, screening, and the image store."""
