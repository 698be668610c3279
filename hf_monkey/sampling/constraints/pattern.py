"""A regular expression as a deterministic automaton over a model's alphabet, built within a budget.

Python's own parser reads the pattern, and its own matcher says which characters each atom (a literal, a set or a dot)
stands for. Syntax, Unicode categories and case folding therefore cannot differ from `re`.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple, TypeVar

from hf_monkey.errors import MonkeyError

MAX_STATES = 10_000
_ACCEPT = 0  # the node at which the pattern has matched
_EMPTY, _START, _END = -1, -2, -3  # labels of nodes that read nothing; any other label is the number of an atom
_ANCHORS = {"AT_BEGINNING": _START, "AT_BEGINNING_STRING": _START, "AT_END": _END, "AT_END_STRING": _END}
_UNSUPPORTED = {
    "a back-reference": ("GROUPREF", "GROUPREF_EXISTS"),
    "a look-around": ("ASSERT", "ASSERT_NOT", "FAILURE"),
    r"a word boundary (\b or \B)": ("AT_BOUNDARY", "AT_NON_BOUNDARY"),
    "a possessive repeat or an atomic group": ("POSSESSIVE_REPEAT", "ATOMIC_GROUP"),
    "^ or $ in multi-line mode": ("AT_BEGINNING", "AT_END"),
}
State = TypeVar("State", bound=Hashable)


class TooLarge(Exception):
    """An automaton has passed its limit of states or of work."""


class Budget:
    """A fraction of a second of work, counted in steps so that every machine refuses the same wishes."""

    left = 3_000_000

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooLarge


class Dfa(NamedTuple):
    """Starts in state 0. `moves[state]` maps a class of characters to the next state; a class it lacks is refused."""

    moves: list[dict[int, int]]
    accepting: list[bool]


def explore(start: State, expand: Callable[[State], tuple[dict[int, State], bool]], limit: int) -> Dfa:
    """Numbers the states that can be reached from `start`. `expand` gives a state's moves, and whether it accepts."""
    dfa, states, numbers = Dfa([], []), [start], {start: 0}
    for state in states:
        moves, accepts = expand(state)
        for target in moves.values():
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
        if len(states) > limit:
            raise TooLarge
        dfa.moves.append({kind: numbers[target] for kind, target in moves.items()})
        dfa.accepting.append(accepts)
    return dfa


class Pattern:
    """Thompson's automaton for a pattern: each node has a label and the nodes that may follow it.

    Attributes:
        atoms: for each atom, the positions in `alphabet` of the characters that it matches.
    """

    def __init__(self, source: str, alphabet: str) -> None:
        self.atoms: list[list[int]] = []
        self._alphabet, self._budget = alphabet, Budget()
        self._atom_numbers: dict[Hashable, int] = {}
        self._atom_names: list[str] = []
        self._nodes: list[tuple[int, tuple[int, ...]]] = [(_EMPTY, ())]
        self._node_numbers: dict[tuple[int, tuple[int, ...]], int] = {}
        self._budget.spend(10 * len(source))
        try:
            tree = _parser.parse(source)
            self._first = self._sequence(tree, tree.state.flags, _ACCEPT)
        except RecursionError:
            raise MonkeyError("The pattern's groups are nested too deeply. Use fewer parentheses.") from None
        except MonkeyError:
            raise
        except (re.error, OverflowError, ValueError) as error:
            raise MonkeyError(f"The pattern is not valid: {error}. Put \\ before a sign meant literally.") from None

    def determinise(self, classes: Sequence[Sequence[int]]) -> Dfa:
        """The subset construction. `classes[atom]` are the classes of characters that make up that atom."""

        def expand(state: tuple[frozenset[int], bool]) -> tuple[dict[int, tuple[frozenset[int], bool]], bool]:
            after, atoms_of = defaultdict(list), defaultdict(list)
            for node in state[0]:
                atom, (following,) = self._nodes[node]
                after[atom].append(following)
            for atom in after:
                self._budget.spend(3 * len(classes[atom]))
                for kind in classes[atom]:
                    atoms_of[kind].append(atom)
            groups = set(map(tuple, atoms_of.values()))
            targets = {atoms: self._state([node for atom in atoms for node in after[atom]]) for atoms in groups}
            return {kind: targets[tuple(atoms)] for kind, atoms in atoms_of.items()}, state[1]

        return explore(self._state([self._first], (_EMPTY, _START)), expand, MAX_STATES)

    def lacking(self) -> list[str]:
        """Atoms that match nothing in the alphabet, from the way through the pattern that has the fewest of them."""
        queue, seen = deque[tuple[int, tuple[int, ...]]]([(self._first, ())]), set()
        while queue[0][0] != _ACCEPT:
            node, lacked = queue.popleft()
            if node not in seen:
                seen.add(node)
                label, following = self._nodes[node]
                if label >= 0 and not self.atoms[label]:
                    queue.append((following[0], (*lacked[:4], label)))  # a message has room for only a few
                else:
                    queue.extendleft((target, lacked) for target in following)
        return list(dict.fromkeys(self._atom_names[atom] for atom in queue[0][1]))

    def _state(self, nodes: list[int], free: tuple[int, ...] = (_EMPTY,)) -> tuple[frozenset[int], bool]:
        """The nodes that can read the next character, and whether the text may end here instead."""
        reached = self._closure(nodes, free)
        ends = [node for node in reached if self._nodes[node][0] == _END]
        accepts = _ACCEPT in reached or _ACCEPT in self._closure(ends, (_EMPTY, _END))
        return frozenset(node for node in reached if self._nodes[node][0] >= 0), accepts

    def _closure(self, stack: list[int], free: tuple[int, ...]) -> set[int]:
        reached = set()
        while stack:
            if (node := stack.pop()) not in reached:
                reached.add(node)
                if self._nodes[node][0] in free:
                    stack += self._nodes[node][1]
        self._budget.spend(5 + 2 * len(reached))
        return reached

    def _node(self, label: int, *following: int) -> int:
        """Equal nodes are one node, so words that end alike share their states."""
        number = self._node_numbers.setdefault((label, following), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((label, following))
        return number

    def _sequence(self, items: Iterable[Any], flags: int, then: int) -> int:
        """Builds backwards: returns the node that matches the parser's `items` and goes on to the node `then`."""
        self._budget.spend(15)
        for op, value in reversed(list(items)):
            self._budget.spend(15)
            name = str(value if op is _parser.AT else op)
            if name in ("LITERAL", "NOT_LITERAL", "IN", "ANY"):
                then = self._node(self._atom(op, value, flags), then)
            elif name == "SUBPATTERN":
                then = self._sequence(value[3], _compiler._combine_flags(flags, value[1], value[2]), then)
            elif name == "BRANCH":
                then = self._choice([list(option) for option in value[1]], flags, then)
            elif name in ("MAX_REPEAT", "MIN_REPEAT"):  # laziness changes how a text matches, not whether
                then = self._repeat(value[0], value[1], list(value[2]), flags, then)
            elif name in _ANCHORS and ("STRING" in name or not flags & re.MULTILINE or "\n" not in self._alphabet):
                then = self._node(_ANCHORS[name], then)  # $ also matches before a final "\n", which no text has
            else:
                what = next((what for what, names in _UNSUPPORTED.items() if name in names), name)
                raise MonkeyError(f"The pattern uses {what}, which cannot steer sampling. Write it without that.")
        return then

    def _choice(self, options: list[list[Any]], flags: int, then: int, depth: int = 0) -> int:
        """Options that begin with the same letters share them, which keeps the subsets small for a list of words."""
        nodes, tails = [], defaultdict(list)
        for option in options:
            if option and option[0][0] is _parser.LITERAL and len(options) > 1 and depth < 8:
                tails[option[0]].append(option[1:])
            else:
                nodes.append(self._sequence(option, flags, then))
        for head, rest in tails.items():
            nodes.append(self._sequence([head], flags, self._choice(rest, flags, then, depth + 1)))
        return nodes[0] if len(nodes) == 1 else self._node(_EMPTY, *nodes)

    def _repeat(self, least: int, most: int, body: list[Any], flags: int, then: int) -> int:
        node = then
        if most == _parser.MAXREPEAT:
            node = len(self._nodes)
            self._nodes.append((_EMPTY, ()))  # the body must know this node before the node can point at the body
            self._nodes[node] = (_EMPTY, (self._sequence(body, flags, node), then))
        else:
            for _ in range(most - least):
                node = self._node(_EMPTY, self._sequence(body, flags, node), then)
        for _ in range(least):
            node = self._sequence(body, flags, node)
        return node

    def _atom(self, op: Any, value: Any, flags: int) -> int:
        key = (op, tuple(value) if op is _parser.IN else value, flags)
        if key not in self._atom_numbers:
            # What the model has only in the other letter case stands for that.
            members = self._members(op, value, flags) or self._members(op, value, flags | re.IGNORECASE)
            self._atom_numbers[key] = len(self.atoms)
            self.atoms.append(members)
            self._atom_names.append(repr(chr(value)) if op is _parser.LITERAL else _name_set(op, value))
        return self._atom_numbers[key]

    def _members(self, op: Any, value: Any, flags: int) -> list[int]:
        if op is _parser.LITERAL and not flags & re.IGNORECASE:
            return [at] if (at := self._alphabet.find(chr(value))) >= 0 else []
        state = _parser.State()
        state.flags = flags
        run = (_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [(op, value)])))
        runs = _compiler.compile(_parser.SubPattern(state, [run])).finditer(self._alphabet)
        members = [at for found in runs for at in range(*found.span())]
        self._budget.spend(200 + len(self._alphabet) // 8 + len(members))
        return members


def _name_set(op: Any, value: Any) -> str:
    kind, first = value[0] if op is _parser.IN else (op, value)
    if kind is _parser.CATEGORY:
        return f"a {str(first).removeprefix('CATEGORY_').replace('NOT_', 'non-').lower()} character"
    if kind is _parser.LITERAL or kind is _parser.RANGE:
        return f"anything in the set with {chr(first if kind is _parser.LITERAL else first[0])!r}"
    return "anything in a negated set"
