"""Characters to tokens and back."""

from collections.abc import Iterable

EOS, UNK = 0, 1  # <eos> also starts a sentence.
SPECIALS = 2


class Vocabulary:
    def __init__(self, characters: str = "") -> None:
        self.characters = characters
        self._tokens = {character: SPECIALS + i for i, character in enumerate(characters)}

    def __len__(self) -> int:
        return SPECIALS + len(self.characters)

    def extended(self, texts: Iterable[str]) -> Vocabulary:
        """New characters go last, so that existing weights keep their meaning."""
        new = {character for text in texts for character in text} - set(self.characters)
        return Vocabulary(self.characters + "".join(sorted(new)))

    def encode(self, text: str) -> list[int]:
        return [*(self._tokens.get(character, UNK) for character in text), EOS]

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.characters[token - SPECIALS] for token in tokens if token >= SPECIALS)
