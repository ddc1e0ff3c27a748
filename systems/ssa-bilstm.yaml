name: ssa-bilstm
description: bilstm, on the features that a sparrow search selects.
paper: Sonawane and Malathi (2024), Analyzing lip dynamics using sparrow search optimized BiLSTM classifier
licence: Apache-2.0
accepts: lips
produces: speech
python: silentbench_baselines.ssa_bilstm.system:Bilstm
inference_settings: []
settings:
  features: {model: microsoft/resnet-50}
  schedule: {batch: 500, warmup: 1, rate: 0.001, fall: none}
  search: {over: features, sparrows: 100, producers: 20, scouts: 10, iterations: 1, safety: 0.8}
recipes:
  # The first recipe is the default. This one gives ResNet-50 each crop at its own 51×126.
  quick:
    features: {side: null}
    schedule: {epochs: 100}
  paper:
    features: {side: 224}
    schedule: {epochs: 500}
