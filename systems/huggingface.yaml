name: huggingface
description: Any recogniser on the Hugging Face hub, named by system.model=NAME.
accepts: speech
produces: text
python: silentbench_baselines.recogniser:Recogniser
batch: 1
settings: {model: null, beams: 1, precision: float32}
