"""The Python API. `greenview` exports its functions under their commands' names."""
