"""What `--dataset` may name. `bench list` reads it without importing any loader."""

DESCRIPTIONS = {
    "demo": "Synthetic speech in the package. It shows that a system works, not how good it is.",
    "demo-english": "The demo of the English tasks, for a command that takes no --task.",
    "demo-lips": "The demo of lip-speech, likewise.",
    "aishell1": "178 hours of read Mandarin (OpenSLR 33), packed or unpacked.",
    "commonvoice": "One language of any release of Common Voice, with its own splits.",
    "commonvoice-zh-200": "Common Voice's Mandarin, tested on 200 fixed clips.",
    "librispeech": "Read English (OpenSLR 12): whichever subsets are there.",
    "librispeech-200": "LibriSpeech, tested on 200 fixed clips of test-clean.",
    "grid": "Faces and speech of six-word English commands: whichever speakers are there.",
    "grid-s1": "GRID's speaker 1, with a fixed split.",
    "grid-4": "GRID's speakers 1, 2, 4 and 29, with a fixed split.",
    "grid-unseen": "GRID, tested on ten speakers whom training does not see.",
    "folder": "Your own recordings: a manifest, a Kaldi data folder, or media with .txt files.",
}
