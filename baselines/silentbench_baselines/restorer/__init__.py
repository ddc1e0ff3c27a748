"""A network that gives speech back from the beamformer's sound, and how it is trained."""
