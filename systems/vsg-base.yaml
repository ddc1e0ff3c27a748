name: vsg-base
description: VSG-Transformer-Base. Reads text from each pixel's vibration, then votes.
paper: Wang, Wang, Zhang and Ding (2025), doi 10.20944/preprints202512.1053.v1
licence: Apache-2.0
accepts: [vibration, speech]
produces: text
python: silentbench_baselines.vsg.system:Vsg
batch: 1
demo_weights: weights/vsg-base
general_weights: {zh: weights/vsg-base-pretrained}
inference_settings: [search, voting, stage, eight_bits]
settings:
  shrinkage: {train: true}
  search: {beam: 10, length_penalty: 1.0}
  voting: {method: position}
  stage: null
  # For slow video: bsi, dnn, afilm or phasenet. See docs/methods/upsampling.md.
  upsampler: {method: null, factors: [2, 4, 8]}
recipes:
  # The first recipe is the default. This one trains on two CPU cores.
  quick:
    encoder: {name: openai/whisper-base, mask: 0}
    eight_bits: true
    shrinkage: {channels: 32, taps: 65}
    decoder: {blocks: 3, width: 160, heads: 4, inner: 480, mask: 0.3, noise: 0.7, dropout: 0.1}
    label_share: 0.8
    stage1: {epochs: 20, batch: 16, warmup: 200, rate: 0.3, average: 5, steps: null, clip: 1}
    stage2:
      signals: 2
      takes: 4
      sentences: 2000
      head_start: {epochs: 10, batch: 32, warmup: 100, rate: 0.25, average: 4, steps: null, clip: 1}
      epochs: 3
      batch: 16
      warmup: 20
      rate: 0.015
      average: 2
      steps: 20
      clip: 1
    voting: {signals: 9}
    upsampler: &small
      videos: 100
      signals: 4
      patch: 2048
      training: {epochs: 8, batch: 16, warmup: 20, rate: 0.15, average: 1, steps: null, clip: 1}
      dnn: {width: 128}
      afilm: {channels: [16, 16, 32, 32], kernels: [33, 17, 9, 9], layers: 1, heads: 2, inner: 64}
      phasenet: {channels: 16, taps: 17}
  # Whisper's own decoder stands for stage 1.
  pretrained:
    encoder: {name: openai/whisper-base}
    shrinkage: {channels: 256, blocks: 8}
    decoder: {rank: 8}
    eight_bits: false
    stage1: null
    stage2:
      signals: 32
      alone_share: 0.15
      takes: 1
      sentences: 480
      epochs: 1
      batch: 4
      warmup: 20
      rate: 0.013
      fall: linear
      clip: 1
    search: {beam: 4}
    voting: {signals: 32, method: phases}
    upsampler: *small
  paper:
    encoder: {name: TencentGameMate/chinese-hubert-base, mask: 0.05}
    shrinkage: {channels: 32, taps: 65}
    decoder: {blocks: 6, width: null, heads: null, inner: null, mask: 0, noise: 0, dropout: 0.1}
    label_share: 0.8
    stage1: {epochs: 130, batch: 24, warmup: 12000, rate: 1, average: 10, steps: null, clip: null}
    stage2:
      signals: 256
      takes: 1
      sentences: 350
      head_start: {epochs: 0, batch: 24, warmup: 12000}
      epochs: 40
      batch: 24
      warmup: 12000
      rate: 1
      average: 10
      steps: null
      clip: null
    voting: {signals: 256}
    upsampler:
      videos: 350
      signals: 8
      patch: 8192
      training: {epochs: 400, batch: 16, warmup: 1000, rate: 0.08, average: 10, steps: null, clip: 1}
      dnn: {width: 2048}
      afilm:
        channels: [128, 256, 512, 512]
        kernels: [65, 33, 17, 9]
        layers: 4
        heads: 8
        inner: 2048
      phasenet: {channels: 64, taps: 17}
