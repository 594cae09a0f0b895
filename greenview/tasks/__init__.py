"""The stages of the pipeline. Each takes a batch of claimed rows and records outcomes."""
