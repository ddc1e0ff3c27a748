title: Text from lips on GRID
source: README.md in github.com/mpc001/Visual_Speech_Recognition_for_Multiple_Languages, commit 0750ac2
columns:
  - Test speakers
  - {name: WER (%), quantity: wer}
rows:
  - cells: [Seen in training, 1.2]
  - cells: [Unseen, 4.8]
notes:
  - These models write text directly. The WER of lip-speech is a judge's, on predicted speech.
cannot_run: we have no system that is trained on all of GRID
