name: beamformer
description: Combines the pixels' signals by their own statistics, at each frequency. No training.
licence: Apache-2.0
training_data: none
accepts: vibration
produces: speech
python: silentbench_baselines.beamformer:Beamformer
batch: 1
settings: {grid: 8, denoise: true, equalise: true}
