name: gmm-hmm
description: Hidden Markov models of phones with Gaussian mixtures, trained from transcripts alone.
licence: Apache-2.0
accepts: speech
produces: text
python: silentbench_baselines.gmm_hmm.system:GmmHmm
batch: 64
weights: [weights/gmm-hmm-grid-s1]
inference_settings: [search, arpa, grammar]
judges: [en]
settings:
  frames_per_gaussian: 50
  noisy_copies: 0.5
  order: 3
  lexicon: null
  text: null
  arpa: null
  grammar: null
  search: {beam: 13, tokens: 1500, lm_weight: null, insertion_penalty: null}
recipes:
  # The first recipe is the default.
  triphone:
    monophone: {passes: 12, gaussians: 600, method: baum-welch}
    triphone: {passes: 10, gaussians: 20000, method: baum-welch, states: 2500, frames_per_state: 100}
  monophone:
    monophone: {passes: 24, gaussians: 2000, method: baum-welch}
    triphone: null
