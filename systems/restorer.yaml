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
  network: {width: 256, blocks: 6, dropout: 0.1}
  training:
    channels:
      objects: [chip-bag, chip-bag, chip-bag, plant, tissue-box]  # The foam cup is held out.
      other_share: 0.3
      snr_db: [[19, 28], [19, 28], [19, 28], [12, 40], [28, 50], [38, 48]]
      slowing: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 4, 8]
    loss: {teacher: openai/whisper-base, mel: 0.3, magnitudes: 4, envelopes: 1}
    takes: 4
    epochs: 16
    batch: 64
    warmup: 300
    rate: 0.42
    fall: linear
    clip: 1
    decay: 0.05
