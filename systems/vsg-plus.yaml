name: vsg-plus
description: VSG+. Combines the pixels' vibrations, restores the speech, and reads it in one pass.
licence: Apache-2.0
accepts: [vibration, speech]
produces: text
python: silentbench_baselines.vsg.plus:VsgPlus
batch: 1
general_weights: {any: weights/vsg-plus}
default_for: [vibration, speech]
lowest_fps: 1500
inference_settings: [recogniser, eight_bits, silent_frames, search, stage]
settings:
  grid: 8
recipes:
  # The first recipe is the default. `large` has the same weights, and another Whisper.
  pretrained: &pretrained
    recogniser: openai/whisper-small
    eight_bits: true
    silent_frames: 64
    search: {beam: 4, length_penalty: 1.0}
    network: {width: 160, blocks: 4, dropout: 0}
    stage1:  # as the restorer's recipe `spectra`
      channels:
        objects: [chip-bag, chip-bag, chip-bag, plant, tissue-box]  # The foam cup is held out.
        other_share: 0.3
        snr_db: [[19, 28], [19, 28], [19, 28], [12, 40], [28, 50], [38, 48]]
        slowing: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 4, 8]
      takes: 1
      fall: linear
      clip: 1
      decay: 0.02
      loss: {teacher: null, mel: 0.3, magnitudes: 4, envelopes: 1}
      epochs: 5
      batch: 8
      warmup: 150
      rate: 0.35
    stage2:
      teacher: openai/whisper-small
      rank: 16
      states: 4
      sentences: 1000
      seconds: 7
      epochs: 1
      batch: 4
      warmup: 15
      rate: 0.012
      fall: linear
      clip: 1
  large:
    <<: *pretrained
    recogniser: openai/whisper-large-v3-turbo
    silent_frames: 256  # With 64, this Whisper often stops after a word.
  # These two train a reader from nothing. Each has the encoder and the training data of
  # `vsg-large`'s recipe of the same name.
  quick:
    search: &search
      beam: 4  # These two are the attention decoder's, and each language's are for CTC.
      length_penalty: 1.0
      zh: {order: 4, weight: 0.9, bonus: 4, beam: 48}
      en: {order: 8, weight: 1, bonus: 0.5, beam: 16}
    stage: null
    encoder: {name: openai/whisper-small, mask: 0, depth: 1}
    reader: &reader {zh: ctc, en: attention}
    label_share: 0.8
    head: {blocks: 3, width: 192, dropout: 0.15, mask: 0.15, noise: 0.3}
    decoder: {blocks: 3, width: 160, heads: 4, inner: 480, mask: 0.3, noise: 0.7, dropout: 0.1}
    stage1:
      <<: &schedule {fall: linear, decay: 0.1, average: 1, steps: null, clip: 5}
      epochs: 6
      batch: 8
      warmup: 100
      rate: 0.35
    stage2: {<<: *schedule, takes: 4, sentences: 2000, epochs: 8, batch: 8, warmup: 100, rate: 0.35}
  paper:
    search: *search
    stage: null
    encoder: {name: TencentGameMate/chinese-hubert-large, mask: 0, depth: 1}
    reader: *reader
    label_share: 0.8
    head: {blocks: 6, width: 512, dropout: 0.15, mask: 0.15, noise: 0.3}
    decoder: {blocks: 6, width: 512, heads: 8, inner: 2048, mask: 0, noise: 0, dropout: 0.1}
    stage1: {<<: *schedule, epochs: 20, batch: 24, warmup: 4000, rate: 1.5}
    stage2: {<<: *schedule, takes: 1, sentences: 350, epochs: 30, batch: 8, warmup: 100, rate: 0.1}
