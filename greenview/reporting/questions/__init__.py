"""What all the offline pages that people answer have in common."""
