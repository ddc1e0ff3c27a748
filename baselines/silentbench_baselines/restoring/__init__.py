"""Networks that learn to undo an object and a room, from speech alone."""
