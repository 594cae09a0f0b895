"""Measuring a job's model in its own city, from what people see at a sample of spots."""
