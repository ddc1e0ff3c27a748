name: restorer
description: The beamformer, then a small network that undoes the noise, the room and the object.
licence: Apache-2.0
accepts: [vibration, speech]
produces: speech
python: silentbench_baselines.restorer.system:Restorer
batch: 1
general_weights: {any: weights/restorer}
default_for: [vibration]
lowest_fps: 1500
inference_settings: [grid]
settings:
  grid: 8
  network: {width: 160, blocks: 4, dropout: 0}
  training:
    channels:
      objects: [chip-bag, chip-bag, chip-bag, plant, tissue-box]  # The foam cup is held out.
      other_share: 0.3
      snr_db: [[19, 28], [19, 28], [19, 28], [12, 40], [28, 50], [38, 48]]
      slowing: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 4, 8]
    takes: 1
    fall: linear
    clip: 1
    decay: 0.02
recipes:
  spectra:
    training:
      loss: {teacher: null, mel: 0.3, magnitudes: 4, envelopes: 1}
      epochs: 5
      batch: 8
      warmup: 150
      rate: 0.35
  # It goes on from a checkpoint of the first, as the shipped weights did.
  taught:
    training:
      loss: {teacher: openai/whisper-base, mel: 0.1, magnitudes: 1, envelopes: 0.6}
      epochs: 1
      steps: 600
      batch: 4
      warmup: 20
      rate: 0.04
