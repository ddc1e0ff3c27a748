"""What the systems that learn have in common."""
