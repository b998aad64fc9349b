"""The words that the network knows, and temporary ids for a source's other words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retriever.align.summarize.pairs import Pair
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.words import spellings, words_of

PAD, UNKNOWN, START, STOP, SOURCE = range(5)
# No text gives these, since a bracket is a word of its own.
_SPECIAL = ("[pad]", "[unknown]", "[start]", "[stop]", "[source]")


@dataclass(frozen=True)
class EncodedPair:
    """A pair as word ids. Ids beyond the vocabulary stand for the source's other words, listed in `copyable`."""

    source: list[int]
    target: list[int]
    copyable: list[str]
    source_cut: bool
    target_cut: bool


class Vocabulary:
    """Maps words to ids, ignoring case. `words` holds the spelling that drafts use."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word.lower(): number for number, word in enumerate(words)}

    @classmethod
    def learn(cls, pairs: Sequence[Pair], groups: Mapping[str, int], settings: Settings) -> "Vocabulary":
        """Collect the common words. Rare ones, such as a drug's name, stay unknown, which teaches copying."""
        targets = [words_of(f"{pair.target_heading} {pair.target_text}") for pair in pairs]
        sources = [_input_words(pair, settings.max_source) for pair in pairs]
        in_targets, in_either = set(), set()
        for pair, target, source in zip(pairs, targets, sources, strict=True):
            in_targets |= {(word.lower(), groups[pair.document]) for word in target}
            in_either |= {(word.lower(), groups[pair.document]) for word in (*target, *source)}
        written, seen = (Counter(word for word, _ in found) for found in (in_targets, in_either))
        common = [word for word, count in seen.items() if count >= settings.min_groups and word not in _SPECIAL]
        # A word that only sources have can be copied, so it is the first to go.
        common.sort(key=lambda word: (written[word] < settings.min_groups, -seen[word], word))
        spelled = spellings(sources) | spellings(targets)
        return cls([*_SPECIAL, *(spelled[word] for word in common[: max(0, settings.vocabulary - len(_SPECIAL))])])

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word.lower() in self._ids

    def encode(self, pair: Pair, settings: Settings) -> EncodedPair:
        read = _input_words(pair, settings.max_source + 1)
        source = read[: settings.max_source]
        spelled = spellings([source])
        others = list(dict.fromkeys(word.lower() for word in source if word not in self))
        temporary = {word: number for number, word in enumerate(others, len(self))}

        def ids(words: list[str]) -> list[int]:
            return [self._ids.get(word, temporary.get(word, UNKNOWN)) for word in map(str.lower, words)]

        # A target that is cut gets no stop, which would teach the network to end in the middle of a sentence.
        target = [*ids(words_of(pair.target_text, settings.max_target)), STOP][: settings.max_target]
        copyable = [spelled[word] for word in others]
        return EncodedPair(ids(source), target, copyable, len(read) > len(source), target[-1] != STOP)

    def decode(self, ids: Sequence[int], copyable: Sequence[str]) -> list[str]:
        return [self.words[number] if number < len(self) else copyable[number - len(self)] for number in ids]


def _input_words(pair: Pair, most: int) -> list[str]:
    """The network's input: the wanted heading and then the source, since one source feeds several sections."""
    return [*words_of(pair.target_heading, most // 2), _SPECIAL[SOURCE], *words_of(pair.source_text, most)][:most]
