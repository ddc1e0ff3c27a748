title: The sizes of VSG's encoders
source: Table 2 of Wang, Wang, Zhang and Ding (2025), doi 10.20944/preprints202512.1053.v1
transposed: true
measure: encoder
encoder_setting: encoder.name
encoder_types: [hubert, wav2vec2, whisper]
setup:
  encoder: HuBERT-Base and HuBERT-Large
columns:
  - Encoder
  - {name: Convolution strides, quantity: strides}
  - {name: Kernel widths, quantity: kernels}
  - {name: Channels, quantity: channels}
  - {name: Transformer blocks, quantity: blocks}
  - {name: Width, quantity: width}
  - {name: Feed-forward width, quantity: inner}
  - {name: Attention heads, quantity: heads}
  - {name: Parameters (millions), quantity: millions}
rows:
  - cells: [Base, "5, 2, 2, 2, 2, 2, 2", "10, 3, 3, 3, 3, 2, 2", 512, 12, 768, "3,072", 12, 95]
    run: {system: vsg-base}
  - cells: [Large, "5, 2, 2, 2, 2, 2, 2", "10, 3, 3, 3, 3, 2, 2", 512, 24, "1,024", "4,096", 16, 317]
    run: {system: vsg-large}
chart: {columns: [Transformer blocks, Parameters (millions)]}
