"""Models in the Transformers format, named `hf:ORG/NAME[@REVISION]` or `hf:FOLDER`."""
