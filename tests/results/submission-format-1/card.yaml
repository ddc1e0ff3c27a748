name: example
accepts:
- speech
produces: text
licence: Apache-2.0
training_data: none
