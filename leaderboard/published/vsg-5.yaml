title: VSG-Large with parts of its training or decoder changed
source: Table 5 of Wang, Wang, Zhang and Ding (2025), doi 10.20944/preprints202512.1053.v1
setup:
  data: AISHELL-1, and recorded videos of a chip bag
  recipe: the paper's, averaged over five runs
  encoder: HuBERT-Large
columns:
  - Configuration
  - {name: Speech dev CER (%), quantity: cer, task: asr-cer, split: dev}
  - {name: Speech test CER (%), quantity: cer, task: asr-cer}
  - {name: PAS dev CER (%), quantity: cer, task: vibration-cer, split: dev}
  - {name: PAS test CER (%), quantity: cer, task: vibration-cer}
rows:
  - cells: [No stage 2, 5.9, 6.1, "-", 56.7]
    run:
      system: vsg-large
      trained_for: asr-cer
      where_set: [system.decoder.blocks=6]
  - cells: [Shrinkage frozen in stage 2, 5.9, 6.1, 18.5, 19.1]
    run:
      system: vsg-large
      trained_for: vibration-cer
      where_set: [system.decoder.blocks=6]
      then: [system.shrinkage.train=false]
  - cells: [10 decoder blocks, 5.8, 6.1, 12.0, 12.1]
    run:
      system: vsg-large
      trained_for: vibration-cer
      overrides: [system.decoder.blocks=10]
      then: [system.shrinkage.train=true]
  - cells: [8 decoder blocks, 5.8, 6.1, 12.0, 12.2]
    run:
      system: vsg-large
      trained_for: vibration-cer
      overrides: [system.decoder.blocks=8]
      then: [system.shrinkage.train=true]
  - cells: [6 decoder blocks (the baseline), 5.9, 6.1, 12.1, 12.5]
    run:
      system: vsg-large
      trained_for: vibration-cer
      where_set: [system.decoder.blocks=6]
      then: [system.shrinkage.train=true]
  - cells: [4 decoder blocks, 6.4, 6.7, 13.4, 13.6]
    run:
      system: vsg-large
      trained_for: vibration-cer
      overrides: [system.decoder.blocks=4]
      then: [system.shrinkage.train=true]
notes:
  - The quoted speech is AISHELL-1. PAS are pseudo-acoustic signals from video.
first_task: asr-cer
chart: {columns: [Speech test CER (%), PAS test CER (%)]}
