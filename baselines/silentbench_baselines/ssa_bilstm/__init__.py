"""Speech from a silent face, by Sonawane and Malathi's SSA-BiLSTM (2024)."""
