"""Words from a silent face."""
