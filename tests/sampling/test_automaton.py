import itertools
import random
import re
import string
import time

import numpy as np
import pytest

from hf_monkey.errors import MonkeyError
from hf_monkey.sampling.constraints.automaton import compile_wish
from hf_monkey.sampling.constraints.wish import Wish

LATIN = string.ascii_lowercase + " .-é"
ATOMS = [*"aAéÉ٣ ſs.", "\n", "ñ", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", "[a-z]", "[^a]", r"[^\dA]", r"[b\s]", ""]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{0}", "{,2}", "{1,2}?", "{2,}"]


def all_texts(chars, longest):
    texts = ("".join(text) for n in range(1, longest + 1) for text in itertools.product(chars, repeat=n))
    return [text for text in texts if text == text.strip()]


def accepts(automaton, text):
    state = 1
    for char in text:
        state = automaton.table[state, automaton.classes[automaton.chars.index(char)]]
    return automaton.accepting[state] and automaton.min_length <= len(text) <= automaton.max_length


def texts_of(automaton):
    """Every accepted text, in the alphabet's order."""
    stack = [("", 1)]
    while stack:
        text, state = stack.pop()
        if automaton.accepting[state] and len(text) >= automaton.min_length:
            yield text
        targets = automaton.table[state, automaton.classes]
        usable = np.flatnonzero(automaton.shortest(len(text) + 1)[targets] <= automaton.max_length)
        stack += [(text + automaton.chars[at], targets[at]) for at in usable[::-1]]


def random_pattern(rng, depth=3):
    if depth == 0:
        return rng.choice(["^", "$", r"\A", r"\Z"] if rng.random() < 0.1 else ATOMS)
    left, right = (random_pattern(rng, rng.randrange(depth)) for _ in range(2))
    flags = rng.choice(["i", "s", "a", "-i", "ai"])
    repeat = f"({left}){rng.choice(REPEATS)}"
    return rng.choice(
        [left + right, f"(?:{left}|{right})", f"(?{flags}:{left}){right}", repeat + right, right + repeat]
    )


def check(wish, chars, expected):
    if not expected:
        with pytest.raises(MonkeyError, match=r"No text|cannot write|white space"):
            compile_wish(wish, chars, 9)
        return
    automaton = compile_wish(wish, chars, 9)
    assert sorted(texts_of(automaton)) == sorted(expected), wish
    assert automaton.count(10**6) == len(expected), wish
    assert automaton.count(3) == min(3, len(expected)), wish
    assert all(accepts(automaton, text) for text in expected[:20]), wish


def test_patterns_equal_re_fullmatch():
    rng, chars = random.Random(0), list("asAéÉ٣ \nſ")
    texts = all_texts(chars, 4)
    for _ in range(600):
        pattern = rng.choice(["", "", "(?i)", "(?s)", "(?a)"]) + random_pattern(rng, 4)
        check(Wish(pattern=pattern, max_length=4), chars, list(filter(re.compile(pattern).fullmatch, texts)))


def test_whole_wishes_equal_a_filter_over_all_texts():
    rng, texts = random.Random(1), all_texts("ab. ", 6)

    def word():
        return "".join(rng.choices("aaab. ", k=rng.choice([0, 0, 1, 2, 3, 4])))

    for _ in range(300):
        pattern = rng.choice([None, None, "(..)*", "[ab ]+", "^a.*$|^.*b$", "a|ab|abb|b.*"])
        prefix, suffix, parts, least = word(), word(), [word(), word()], rng.randint(0, 5)
        most = rng.randint(max(least, 3), 6)
        expected = [
            text
            for text in texts
            if text.startswith(prefix) and text.endswith(suffix) and least <= len(text) <= most
            if all(part in text for part in parts) and re.fullmatch(pattern or ".*", text)
        ]
        check(Wish(prefix, suffix, parts, pattern, least, most), list("ab. "), expected)


def test_only_state_zero_is_dead():
    automaton = compile_wish(Wish(suffix="b", pattern="aab|aba+|b+"), list("abc"), 9)
    live = automaton.accepting
    for _ in automaton.table:
        live = live | live[automaton.table].any(axis=1)
    assert not live[0] and live[1:].all()
    assert automaton.table.dtype == automaton.classes.dtype == np.int64


@pytest.mark.parametrize(
    ("wish", "lengths"),
    [
        (Wish(), (1, 11)),
        (Wish(prefix="abc", suffix="bcd"), (1, 14)),
        (Wish(pattern="(abc)+", min_length=100), (100, 112)),
        (Wish(min_length=9_995), (9_995, 10_000)),
        (Wish(max_length=50), (1, 50)),
    ],
)
def test_lengths(wish, lengths):
    automaton = compile_wish(wish, LATIN, 10)
    assert (automaton.min_length, automaton.max_length) == lengths
    assert len(automaton.table) < 12


def test_counts_are_exact_or_saturate():
    assert compile_wish(Wish(pattern="[a-z]{20}"), LATIN, 9).count(10**40) == 26**20
    assert compile_wish(Wish(min_length=10_000), LATIN, 9).count(10**9) == 10**9


def test_listing_skips_dead_ends():
    automaton = compile_wish(Wish(pattern="[a-z]{20}|-{25}|[a-z]{40}", min_length=21, max_length=39), LATIN, 9)
    assert list(texts_of(automaton)) == ["-" * 25]


def test_a_large_alphabet_has_few_classes():
    chars = [chr(code) for code in range(0xE000, 0xE000 + 65_536)]
    automaton = compile_wish(Wish(prefix="\U00010400", pattern=r".\d"), chars, 9)
    assert automaton.table.shape[1] == 3
    assert list(texts_of(automaton)) == ["\U00010400" + char for char in chars if char.isdecimal()]


def test_two_thousand_words():
    rng = random.Random(2)
    words = {"".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 11))) for _ in range(2_000)}
    assert list(texts_of(compile_wish(Wish(pattern="|".join(sorted(words))), LATIN, 20))) == sorted(words)


def test_a_pattern_just_within_the_limit():
    assert compile_wish(Wish(pattern="[a ]{9999}"), LATIN, 9).max_length == 10_000


@pytest.mark.parametrize(
    "pattern",
    [".*a.{30}", "a{10000}", "(a{1000}){1000}", "(.{0,100}){0,100}", "(){4000000000}", "(" * 5_000 + ")" * 5_000],
    ids=lambda pattern: pattern[:20],
)
def test_huge_patterns_are_refused_quickly(pattern):
    start = time.process_time()
    with pytest.raises(MonkeyError, match=r"10,000 states|nested too deeply"):
        compile_wish(Wish(pattern=pattern), LATIN, 9)
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        (Wish(prefix="ab", suffix="z", pattern="b.*"), "meets prefix 'ab' and pattern 'b.*' at once"),
        (Wish(prefix="ab", suffix="cd", contains="b", max_length=3), "meets prefix 'ab', suffix 'cd' and max_length 3"),
        (Wish(pattern="a{2,3}", min_length=4, max_length=9), "meets pattern 'a{2,3}' and min_length 4 at once"),
        (Wish(pattern="(aa)+", min_length=3, max_length=3), "min_length 3 and max_length 3"),
        (Wish(pattern="a+ "), "white space"),
        (Wish(pattern=""), "meets pattern ''"),
        (Wish(suffix="a "), "suffix ends with white space"),
        (Wish(prefix=" a"), "prefix starts with white space"),
        (Wish(prefix="añ"), "'ñ', so no text meets prefix"),
        (Wish(suffix="Z"), "'Z', so no text meets suffix"),
        (Wish(contains=["a", "*"]), "'*', so no text meets contains"),
        (Wish(pattern="ü?añ"), "write 'ñ', so no text meets pattern"),
        (Wish(pattern=r"a\d"), "a digit"),
        (Wish(pattern="[А-Я]a"), "set with 'А'"),
        (Wish(pattern="(a"), "not valid"),
        (Wish(pattern="a{99999999999}"), "not valid"),
        (Wish(pattern=r"(a)\1"), "back-reference"),
        (Wish(pattern="(?=a)."), "look-around"),
        (Wish(pattern=".(?<!a)"), "look-around"),
        (Wish(pattern=r"\ba"), "word boundary"),
        (Wish(pattern="a*+"), "possessive"),
        (Wish(pattern="(?>a)"), "atomic"),
        (Wish(contains=list(string.ascii_lowercase)), "too complex"),
    ],
)
def test_refusals_name_the_cause(wish, cause):
    with pytest.raises(MonkeyError, match=re.escape(cause)):
        compile_wish(wish, LATIN, 9)


def test_multi_line_anchors_are_refused_only_where_they_would_differ():
    assert list(texts_of(compile_wish(Wish(pattern="(?m)^a$"), "ab", 9))) == ["a"]
    with pytest.raises(MonkeyError, match="multi-line"):
        compile_wish(Wish(pattern="(?m)a$\n^b"), "ab\n", 9)


def test_a_wish_is_normalised_but_not_trimmed():
    wish = Wish(prefix="e\u0301 ", suffix=" e\u0301", contains="e\u0301e", pattern="e\u0301.*")
    assert (wish.prefix, wish.suffix, wish.contains, wish.pattern) == ("é ", " é", ("ée",), "é.*")


def test_an_empty_wish_is_false():
    assert not any([Wish(), Wish(contains=""), Wish(contains=[""]), Wish(min_length=0)])
    assert all([Wish(prefix="a"), Wish(suffix="a"), Wish(contains="a"), Wish(pattern=""), Wish(max_length=3)])


@pytest.mark.parametrize(
    "fields",
    [
        {"max_length": 0},
        {"max_length": 10_001},
        {"max_length": 2.5},
        {"min_length": True},
        {"min_length": -1},
        {"min_length": 4, "max_length": 3},
        {"prefix": 7},
        {"contains": [7]},
    ],
)
def test_a_malformed_wish_is_refused(fields):
    with pytest.raises(MonkeyError, match=next(iter(fields))):
        Wish(**fields)
