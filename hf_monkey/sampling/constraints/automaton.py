"""All the parts of a wish as one automaton over a model's alphabet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import named
from hf_monkey.sampling.constraints.pattern import MAX_STATES, Budget, Dfa, Pattern, TooLarge, explore
from hf_monkey.sampling.constraints.wish import MAX_LENGTH, Wish

DEAD, START = 0, 1
_NEVER = MAX_LENGTH + 1
_MAX_CELLS = 2**25
_TRIMMED = "the rule that no text is empty or has white space at an end"


@dataclass(frozen=True, eq=False)
class Automaton:
    """Accepts a text that leads from `START` to an accepting state and has a length in range.

    Attributes:
        classes: int64 [characters]. Characters that the wish treats alike share a class.
        table: int64 [states, classes], the next state. Only `DEAD` cannot reach an accepting state.
        accepting: bool [states].
    """

    classes: np.ndarray
    table: np.ndarray
    accepting: np.ndarray
    min_length: int
    max_length: int
    chars: Sequence[str]

    def shortest(self, length: int = 0) -> np.ndarray:
        """[states]: the length of the shortest text of at least `min_length` that is in each state at `length`.

        Where there is none, the figure is above any `max_length`.
        """
        return self._shortest[min(length, self.min_length)] + max(length - self.min_length, 0)

    def count(self, cap: int) -> int:
        """The number of accepted texts, or `cap` if there are more."""
        sources, targets, widths = self._edges
        ways = np.zeros(len(self.table), float if cap < 2**53 else object)  # floats are exact up to there
        ways[START], total = 1, 0
        for length in range(self.max_length + 1):
            ways[self.shortest(length) > self.max_length] = 0
            if not ways.any() or total + ways.sum() >= cap:  # each beginning that is left has a text of its own
                return int(min(total + ways.sum(), cap))
            if length >= self.min_length:
                total += ways[self.accepting].sum()
            flow, ways = ways[sources] * widths, np.zeros_like(ways)
            np.add.at(ways, targets, flow)
        return int(total)

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Source, target and number of characters for each pair of live states that a move joins: three of [edges]."""
        sources, kinds = np.nonzero(self.table)
        pairs, edge = np.unique(sources * len(self.table) + self.table[sources, kinds], return_inverse=True)
        widths = np.bincount(edge, np.bincount(self.classes)[kinds]).astype(np.int64)
        return pairs // len(self.table), pairs % len(self.table), widths

    @cached_property
    def _shortest(self) -> list[np.ndarray]:
        """`shortest` up to `min_length`, worked backwards. The rows soon repeat, and then share their memory."""
        sources, targets, _ = self._edges
        left = _distances(self.accepting.tolist(), list(zip(sources.tolist(), targets.tolist(), strict=True)))
        row = np.array([min(self.min_length + left.get(state, _NEVER), _NEVER) for state in range(len(self.table))])
        rows, before = [row.astype(np.int16).tobytes()], {}
        for _ in range(self.min_length):
            if rows[-1] not in before:
                row = np.full(len(self.table), _NEVER, np.int16)
                np.minimum.at(row, sources, np.frombuffer(rows[-1], np.int16)[targets])
                before[rows[-1]] = row.tobytes()
            rows.append(before[rows[-1]])
        return [np.frombuffer(row, np.int16) for row in reversed(rows)]


def compile_wish(wish: Wish, chars: Sequence[str], longest: int) -> Automaton:
    """The automaton for the texts over `chars` that meet the wish. Raises `MonkeyError` if there are none.

    Unless the wish sets `max_length`, a text may be `longest` characters longer than the shortest that meets it.
    """
    if wish.prefix[:1].isspace() or wish.suffix[-1:].isspace():
        fault = "prefix starts" if wish.prefix[:1].isspace() else "suffix ends"
        raise MonkeyError(f"The {fault} with white space, but no text does, as examples are trimmed. Remove it.")
    try:
        classes, rules = _rules(wish, "".join(chars))
        automaton = _intersect(rules, classes, chars)
    except TooLarge:
        what = "pattern" if wish.pattern and not wish.contains else "wish"
        raise MonkeyError(
            f"The {what} is too complex for an automaton of at most {MAX_STATES:,} states. Use smaller repeat counts "
            f"or fewer parts, and set lengths with {named('min_length')} and {named('max_length')}."
        ) from None
    if (shortest := int(automaton.shortest()[START])) > automaton.max_length:
        raise MonkeyError(_contradiction(rules, classes, chars))
    return replace(automaton, max_length=wish.max_length or min(shortest + longest, MAX_LENGTH))


def _rules(wish: Wish, alphabet: str) -> tuple[np.ndarray, dict[str, Dfa | range]]:
    """The characters' classes, and each part of the wish by its name: an automaton, or a range of lengths."""
    literals = [("prefix", wish.prefix), ("suffix", wish.suffix), *(("contains", part) for part in wish.contains)]
    position = {char: alphabet.find(char) for _, text in literals for char in text}
    for name, text in literals:
        if lacking := [repr(char) for char in dict.fromkeys(text) if position[char] < 0]:
            raise _lacks(lacking, f"{named(name)} {text!r}")
    pattern = None if wish.pattern is None else Pattern(wish.pattern, alphabet)
    if pattern and (lacking := pattern.lacking()):
        raise _lacks(lacking, f"{named('pattern')} {wish.pattern!r}")

    spaces = [at for at, char in enumerate(alphabet) if char.isspace()]
    atoms = pattern.atoms if pattern else []
    classes = np.zeros(len(alphabet), np.int64)
    for number, members in enumerate([spaces, *atoms, *([at] for at in position.values())], 1):
        classes[members] = number * len(alphabet) + np.unique(classes[members], return_inverse=True)[1]
    distinct, classes = np.unique(classes, return_inverse=True)

    inside = dict.fromkeys(range(len(distinct)), 1) | dict.fromkeys(classes[spaces].tolist(), 2)
    first = {kind: state for kind, state in inside.items() if state == 1}
    rules: dict[str, Dfa | range] = {_TRIMMED: Dfa([first, inside, inside], [False, True, False])}
    budget = Budget()
    for name, text in literals:
        if text:
            budget.spend(len(text) * (1 if name == "prefix" else len(distinct)))
            rules[f"{named(name)} {text!r}"] = _literal(
                name, classes[[position[c] for c in text]].tolist(), len(distinct)
            )
    if pattern:
        rules[f"{named('pattern')} {wish.pattern!r}"] = pattern.determinise(
            [sorted(set(classes[a].tolist())) for a in atoms]
        )
    if wish.min_length:
        rules[f"{named('min_length')} {wish.min_length}"] = range(wish.min_length, _NEVER)
    if wish.max_length:
        rules[f"{named('max_length')} {wish.max_length}"] = range(1, wish.max_length + 1)
    return classes, rules


def _literal(name: str, text: list[int], n_classes: int) -> Dfa:
    """State i means that i characters of the text have just been read (Knuth, Morris and Pratt)."""
    if name == "prefix":
        moves = [{kind: state + 1} for state, kind in enumerate(text)]
    else:
        moves, fallback = [dict.fromkeys(range(n_classes), 0) | {text[0]: 1}], 0
        for state, kind in enumerate(text[1:], 1):
            moves.append(moves[fallback] | {kind: state + 1})
            fallback = moves[fallback][kind]
    moves.append(moves[fallback] if name == "suffix" else dict.fromkeys(range(n_classes), len(text)))
    return Dfa(moves, [False] * len(text) + [True])


def _intersect(rules: dict[str, Dfa | range], classes: np.ndarray, chars: Sequence[str]) -> Automaton:
    """The product of the rules, with every state that cannot reach acceptance merged into `DEAD`."""
    n_classes, budget = int(classes.max(initial=0)) + 1, Budget()
    parts = [rule for rule in rules.values() if isinstance(rule, Dfa)]
    parts = parts or [Dfa([dict.fromkeys(range(n_classes), 0)], [True])]
    spans = [range(1, _NEVER), *(rule for rule in rules.values() if isinstance(rule, range))]

    def expand(states: tuple[int, ...]) -> tuple[dict[int, tuple[int, ...]], bool]:
        rows = [part.moves[state] for part, state in zip(parts, states, strict=True)]
        kinds = min(rows, key=len)
        budget.spend(len(rows) * (len(kinds) + 5))
        targets = zip(*([row.get(kind, -1) for kind in kinds] for row in rows), strict=True)
        accepts = all(part.accepting[state] for part, state in zip(parts, states, strict=True))
        return {kind: target for kind, target in zip(kinds, targets, strict=True) if -1 not in target}, accepts

    # Remembering whether the last character was white space can double the states of a pattern that is in bounds.
    moves, accepting = explore((0,) * len(parts), expand, min(2 * MAX_STATES + 2, _MAX_CELLS // n_classes))
    live = _distances(accepting, [(state, target) for state, row in enumerate(moves) for target in set(row.values())])
    numbers = {state: number for number, state in enumerate(sorted({0, *live}), START)}
    table = np.full((len(numbers) + 1, n_classes), DEAD, np.int64)
    for state, number in numbers.items():
        table[number, list(moves[state])] = [numbers.get(target, DEAD) for target in moves[state].values()]
    accepts = np.array([False, *(accepting[state] for state in numbers)])
    return Automaton(classes, table, accepts, max(s[0] for s in spans), min(s[-1] for s in spans), chars)


def _distances(accepting: list[bool], edges: list[tuple[int, int]]) -> dict[int, int]:
    """The fewest moves to acceptance, for the states that can get there."""
    sources: list[list[int]] = [[] for _ in accepting]
    for source, target in edges:
        sources[target].append(source)
    queue = [state for state, accepts in enumerate(accepting) if accepts]
    distances = dict.fromkeys(queue, 0)
    for state in queue:
        for source in sources[state]:
            if source not in distances:
                distances[source] = distances[state] + 1
                queue.append(source)
    return distances


def _contradiction(rules: dict[str, Dfa | range], classes: np.ndarray, chars: Sequence[str]) -> str:
    """Names the rules that clash, by leaving out each one without which there is still no text."""
    for name in list(rules):
        rest = {other: rule for other, rule in rules.items() if other != name}
        try:
            automaton = _intersect(rest, classes, chars)
        except TooLarge:
            continue
        if automaton.shortest()[START] > automaton.max_length:
            rules = rest
    names = [_brief(name) for name in sorted(rules, key=_TRIMMED.__eq__)]
    if len(names) == 1:
        return f"No text of 1 to {MAX_LENGTH:,} of the model's characters meets {names[0]}. Change it."
    return f"No text meets {', '.join(names[:-1])} and {names[-1]} at once. Change or drop a wish."


def _lacks(lacking: list[str], rule: str) -> MonkeyError:
    return MonkeyError(
        f"The model cannot write {' or '.join(lacking[:5])}, so no text meets {_brief(rule)}. "
        "Change the wish, or train on examples with those characters."
    )


def _brief(name: str) -> str:
    return name if len(name) <= 70 else f"{name[:66]}...{name[-1]}"
