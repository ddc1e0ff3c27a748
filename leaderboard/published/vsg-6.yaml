title: VSG-Large's CER on slower video, upsampled to 16 kHz
source: Table 6 of Wang, Wang, Zhang and Ding (2025), doi 10.20944/preprints202512.1053.v1
task: vibration-cer
setup:
  data: recorded videos of a chip bag
  recipe: the paper's, with stage 2 trained on the upsampled signals
  encoder: HuBERT-Large
columns:
  - Upsampler
  - {name: 16 kHz dev (%), quantity: cer, fps: 16000, split: dev}
  - {name: 16 kHz test (%), quantity: cer, fps: 16000}
  - {name: 8 kHz dev (%), quantity: cer, fps: 8000, split: dev, then: &by2 ["system.upsampler.factors=[2]"]}
  - {name: 8 kHz test (%), quantity: cer, fps: 8000, then: *by2}
  - {name: 4 kHz dev (%), quantity: cer, fps: 4000, split: dev, then: &by4 ["system.upsampler.factors=[4]"]}
  - {name: 4 kHz test (%), quantity: cer, fps: 4000, then: *by4}
  - {name: 2 kHz dev (%), quantity: cer, fps: 2000, split: dev, then: &by8 ["system.upsampler.factors=[8]"]}
  - {name: 2 kHz test (%), quantity: cer, fps: 2000, then: *by8}
rows:
  - cells: [BSI, "-", "-", 22.3, 27.1, 34.8, 41.5, "-", "-"]
    run: {system: vsg-large, fps: [8000, 4000, 2000], then: [system.upsampler.method=bsi]}
  - cells: [DNN, "-", "-", 14.4, 14.8, 16.8, 17.3, 24.7, 25.6]
    run: {system: vsg-large, fps: [8000, 4000, 2000], then: [system.upsampler.method=dnn]}
  - cells: [AFiLM, "-", "-", 14.3, 14.8, 16.2, 16.8, 22.5, 24.2]
    run: {system: vsg-large, fps: [8000, 4000, 2000], then: [system.upsampler.method=afilm]}
  - cells: [Phase-Net, "-", "-", 13.2, 13.6, 14.1, 15.3, 18.4, 19.6]
    run: {system: vsg-large, fps: [8000, 4000, 2000], then: [system.upsampler.method=phasenet]}
  - cells: [No upsampling, 12.1, 12.5, "-", "-", "-", "-", "-", "-"]
    run: {system: vsg-large, fps: [16000]}
notes:
  - BSI is band-limited sinc interpolation. At 2 kHz its training did not converge.
first_task: asr-cer
slowing_setting: upsampler.method
factors_setting: upsampler.factors
chart: {kind: rates}
