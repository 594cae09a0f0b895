"""Districts, sampling and district statistics."""
