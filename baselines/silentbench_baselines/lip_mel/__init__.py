"""Speech from a silent face, by way of a spectrogram and a pitch for each frame."""
