name: lip-text
description: Reads words from a mouth, with lip-mel's network and a model of word pairs.
licence: Apache-2.0
accepts: lips
produces: text
python: silentbench_baselines.lip_text.system:LipText
batch: 1
weights: [weights/lip-text-grid-s1]
file_weights:
  folder: weights/lip-text-grid-s1
  know: know one speaker and the six-word commands of GRID, and make up such words for anything else
default_for: [lips]
inference_settings: [language_weight]
settings:
  loss: {stoi: 2, estoi: 3, pitch: 0.5, text: 0.15}
  language_weight: 0  # More is worse on GRID's dev split, whose words follow each other at random.
recipes:
  # It learns one speaker on a CPU. All but `words` is lip-mel's recipe of this name.
  quick:
    crop: {height: 40, width: 48, span: 1.03}
    network: {channels: [32, 64, 64], width: 192, local: 2, recurrent: 2, decoder: 2, dropout: 0.1, face: false}
    augment: {pose: 0.08, speed: 0.2, masks: 2, mix: 0.3}
    seconds: 4
    head_start: {epochs: 6, batch: 8, warmup: 100, rate: 0.4, steps: 110, clip: 1, fall: linear, decay: 0.1}
    schedule: {epochs: 130, batch: 8, warmup: 100, rate: 0.4, steps: 110, clip: 1, fall: linear, decay: 0.1}
    words:
      loss: {stoi: 2, estoi: 3, pitch: 0.5, text: 1}
      schedule: {epochs: 20, batch: 8, warmup: 100, rate: 0.2, steps: 110, clip: 1, fall: linear, decay: 0.1}
