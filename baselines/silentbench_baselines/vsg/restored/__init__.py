"""VSG+ on a pretrained recogniser: the beamformer, the restorer's network, then Whisper."""
