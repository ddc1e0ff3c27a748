"""From a system or its predictions to each item's scores. `run` and `score` share it."""
