"""Networks, the runtimes that run them, and the shipped weights."""
