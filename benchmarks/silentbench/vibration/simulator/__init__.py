"""Speech shakes a simulated object before a simulated camera."""
