"""From a camera to a dataset: what to play, where each take lies, and whether it is good."""
