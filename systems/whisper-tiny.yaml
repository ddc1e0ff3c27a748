name: whisper-tiny
description: OpenAI's Whisper tiny, told the language, with greedy decoding.
paper: Radford et al. (2022), arXiv 2212.04356
licence: MIT
training_data: 680,000 hours of speech from the web, not released
accepts: speech
produces: text
python: silentbench_baselines.recogniser:Recogniser
batch: 1
settings: {model: openai/whisper-tiny, beams: 1, precision: float32}
