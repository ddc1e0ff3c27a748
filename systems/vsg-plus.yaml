name: vsg-plus
description: VSG+. Combines the pixels' vibrations first, then reads text in one pass.
licence: Apache-2.0
accepts: [vibration, speech]
produces: text
python: silentbench_baselines.vsg.plus:VsgPlus
batch: 1
inference_settings: [search, stage]
settings:
  grid: 8
  search:
    beam: 4  # These two are the attention decoder's, and each language's are for CTC.
    length_penalty: 1.0
    zh: {order: 4, weight: 0.9, bonus: 4, beam: 48}
    en: {order: 8, weight: 1, bonus: 0.5, beam: 16}
  stage: null
  encoder: {mask: 0, depth: 1}
  reader: {zh: ctc, en: attention}
  decoder: {dropout: 0.1}
  label_share: 0.8
  head: {dropout: 0.15, mask: 0.15, noise: 0.3}
  stage1: {fall: linear, decay: 0.1, average: 1, steps: null, clip: 5}
  stage2: {fall: linear, decay: 0.1, average: 1, steps: null, clip: 5}
recipes:
  # Each has the encoder and the training data of `vsg-large`'s recipe of the same name.
  quick:
    encoder: {name: openai/whisper-small}
    head: {blocks: 3, width: 192}
    decoder: {blocks: 3, width: 160, heads: 4, inner: 480, mask: 0.3, noise: 0.7}
    stage1: {epochs: 6, batch: 8, warmup: 100, rate: 0.35}
    stage2: {takes: 4, sentences: 2000, epochs: 8, batch: 8, warmup: 100, rate: 0.35}
  paper:
    encoder: {name: TencentGameMate/chinese-hubert-large}
    head: {blocks: 6, width: 512}
    decoder: {blocks: 6, width: 512, heads: 8, inner: 2048, mask: 0, noise: 0}
    stage1: {epochs: 20, batch: 24, warmup: 4000, rate: 1.5}
    stage2: {takes: 1, sentences: 350, epochs: 30, batch: 8, warmup: 100, rate: 0.1}
