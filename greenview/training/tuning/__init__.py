"""Fine-tuning a greenery network on a few rectangles or masks."""
