"""Flower, with greenview's jobs on its first page and in its metrics."""
