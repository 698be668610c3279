"""The words that a poem may use, and which of them may end each of its lines."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from hf_monkey.errors import MonkeyError
from hf_monkey.language.english import common_words
from hf_monkey.language.prosody import pronunciations, rhyme_of, stresses
from hf_monkey.text.examples import lexicon_of, words_of
from hf_monkey.text.offensive import offensive_words

COMMON = 6000  # a rhyme is easy if it has partners among so many of the commonest words
SPARE = 3  # and this many more of them than the scheme needs

# Both word lists hold letters and abbreviations.
SHORT_WORDS = lexicon_of(["a i o ah am an as at ay be by do go he if in is it me my no of oh on or so to up us we ye"])
NEVER_STRESSED = lexicon_of(["a an the my thy your his their its"])
NEVER_LAST = NEVER_STRESSED | lexicon_of(["and as at but for from i if nor o of or than to whose with"])


def stress_patterns() -> dict[str, str]:
    """The stresses of each real, inoffensive word whose number of syllables is beyond doubt."""
    known = pronunciations()
    words = [word for word in common_words() if word in known and (len(word) > 2 or word in SHORT_WORDS)]
    rude = offensive_words(" ".join(words))
    patterns = {word: [stresses(sounds) for sounds in known[word]] for word in words if rude.isdisjoint(words_of(word))}
    return {word: ways[0] for word, ways in patterns.items() if ways[0] and len(set(map(len, ways))) == 1}


class Rhymes:
    """Follows a poem through its `scheme`. Each letter gets a sound of its own, and no word ends two lines."""

    def __init__(self, words: Iterable[str], scheme: str) -> None:
        known, common = pronunciations(), set(common_words()[:COMMON])
        self.rhyme_of: dict[str, tuple[str, str]] = {}
        onsets: dict[str, set[str]] = defaultdict(set)
        common_onsets: dict[str, set[str]] = defaultdict(set)
        for word in sorted(set(words) - NEVER_LAST):
            rhyme, *others = map(rhyme_of, known[word])
            if rhyme and "'" not in word and all(other in (rhyme, None) for other in others):
                self.rhyme_of[word] = onset, sound = rhyme
                onsets[sound].add(onset)
                common_onsets[sound].update([onset] * (word in common))
        self.ease = {sound: len(found) for sound, found in common_onsets.items()}
        self.lines = Counter(scheme)
        self.sounds = self._set_aside({sound: len(found) for sound, found in onsets.items()})
        self.used: dict[str, set[str]] = defaultdict(set)  # the onsets that each letter's lines have had

    def endings(self, letter: str) -> list[str]:
        """The words that may end the next line of `letter`."""
        sounds, lines = {self.sounds[letter]}, self.lines[letter]
        if not self.used[letter]:
            easy = {sound for sound, ease in self.ease.items() if lines == 1 or ease >= lines + SPARE}
            sounds |= easy.difference(self.sounds.values())
        used = self.used[letter]
        return [word for word, (onset, sound) in self.rhyme_of.items() if sound in sounds and onset not in used]

    def end(self, letter: str, word: str) -> None:
        onset, self.sounds[letter] = self.rhyme_of[word]
        self.used[letter].add(onset)

    def _set_aside(self, sizes: dict[str, int]) -> dict[str, str]:
        """For each letter a sound with enough words, so that no letter can take the last one that another needs."""
        sounds = {}
        for letter, lines in self.lines.most_common():
            enough = [sound for sound, size in sizes.items() if size >= lines]
            if not enough:
                raise MonkeyError(
                    f"The scheme cannot be met: {letter} needs {lines} words that rhyme, and the best rhyme left has "
                    f"{max(sizes.values(), default=0)}. Give a scheme with fewer lines on each letter."
                )
            sounds[letter] = min(enough, key=lambda sound: abs(self.ease[sound] - lines - SPARE))
            del sizes[sounds[letter]]
        return sounds
