name: lip-mel
description: Mouth crops to a spectrogram and pitch, frame by frame, then a source-filter vocoder.
licence: Apache-2.0
accepts: lips
produces: speech
python: silentbench_baselines.lip_mel.system:LipMel
batch: 1
demo_weights: weights/lip-mel
weights: [weights/lip-mel-grid-s1]
file_weights:
  folder: weights/lip-mel-grid-s1
  know: know one speaker and the six-word commands of GRID, and make up such words for anything else
default_for: [lips]
inference_settings: [blur, contrast]
settings:
  loss: {stoi: 2, estoi: 3, pitch: 0.5, text: 0.15}
  blur: 0
  contrast: 1.2
recipes:
  # The first recipe is the default. This one learns one speaker on a CPU.
  quick:
    crop: {height: 40, width: 48, span: 1.03}
    network: {channels: [32, 64, 64], width: 192, local: 2, recurrent: 2, decoder: 2, dropout: 0.1, face: false}
    augment: {pose: 0.08, speed: 0.2, masks: 2, mix: 0.3}
    seconds: 4
    head_start: {epochs: 6, batch: 8, warmup: 100, rate: 0.4, steps: 110, clip: 1, fall: linear, decay: 0.1}
    schedule: {epochs: 130, batch: 8, warmup: 100, rate: 0.4, steps: 110, clip: 1, fall: linear, decay: 0.1}
  # For a GPU and many speakers.
  large:
    crop: {height: 64, width: 80, span: 1.1}
    network: {channels: [96, 192, 192, 128], width: 512, local: 4, recurrent: 3, decoder: 4, dropout: 0.1, face: true}
    augment: {pose: 0.08, speed: 0.2, masks: 2, mix: 0.3}
    seconds: 8
    head_start: {epochs: 5, batch: 32, warmup: 300, rate: 0.4, steps: null, clip: 1, fall: linear, decay: 0.1}
    schedule: {epochs: 150, batch: 32, warmup: 1000, rate: 0.8, steps: null, clip: 1, fall: linear, decay: 0.1}
