"""A small WordNet and pronouncing dictionary in the files that NLTK reads, and a tiny sentence encoder."""

import re
from collections import defaultdict
from pathlib import Path
from string import ascii_lowercase

# Part of speech, meaning, and each word with the number of its tagged uses. The first sense is a usage domain.
SENSES = [
    ("n", "a word that belittles", {"disparagement": 0}),
    ("n", "a clumsy person", {"clod": 3}),
    ("a", "full of joy and delight", {"happy": 30, "merry": 4}),
    ("a", "blessed with fortune", {"happy": 2, "lucky": 9}),
    ("a", "gloomy and full of sorrow", {"mournful": 1}),
    ("n", "a gentle walk for pleasure", {"stroll": 1, "promenade": 0}),
    ("v", "walk or wander without hurry", {"stroll": 6, "amble": 1, "ramble": 0}),
    ("v", "move with great speed", {"hurry": 5, "gallop": 1, "sprint": 0}),
    ("n", "a great body of salt water", {"ocean": 8, "briny_deep": 0}),
    ("n", "swiftness of motion", {"speed": 7, "velocity": 2}),
    ("r", "with great speed", {"swiftly": 3, "quickly": 9}),
]
INSULT = 1
_FILES = {"n": ("noun", 1), "v": ("verb", 2), "a": ("adj", 3), "r": ("adv", 4)}

RHYMES = {
    "AY1 T": "night N, knight N, light L, fight F, sight S, white W, might M, delight D IH0 L",
    "EY1": "day D, say S, may M, way W, play P L, away AH0 W",
    "IY1": "see S, sea S, me M, be B, thee DH, he HH, we W",
    "IH1 NG": "king K, sing S, thing TH, ring R",
    "OW1": "go G, so S, know N, no N, show SH",
    "AO1 L": "all, fall F, call K, hall HH",
    "EH1 L": "well W, tell T, fell F, bell B",
    "IY1 R": "dear D, hear HH, fear F, near N",
    "EH1 D": "dead D, head HH, bed B, said S",
}
SOUNDS = {
    word: [[*onset, *rhyme.split()]]
    for rhyme, words in RHYMES.items()
    for word, *onset in map(str.split, words.split(","))
}
_OTHERS = """the DH AH0,
    a AH0, i AY1, and AH0 N D, of AH1 V, to T UW1, in IH0 N, is IH1 Z, it IH1 T, my M AY1, you Y UW1,
    not N AA1 T, that DH AE1 T, this DH IH1 S, lord L AO1 R D, love L AH1 V, will W IH1 L, shall SH AE1 L,
    father F AA1 DH ER0, mother M AH1 DH ER0, heaven HH EH1 V AH0 N, upon AH0 P AA1 N, remember R IH0 M EH1 M B ER0,
    o'er AO1 R, our AW1 ER0, our AA1 R"""
for _word, *_sounds in map(str.split, _OTHERS.split(",")):
    SOUNDS.setdefault(_word, []).append(_sounds)


def write_nltk_data(home):
    sounds = [f"{word.upper()} {n} {' '.join(way)}" for word, ways in SOUNDS.items() for n, way in enumerate(ways, 1)]
    files = {"cmudict/cmudict": sounds} | {f"wordnet/{name}": lines for name, lines in _wordnet().items()}
    root = Path(home, "nltk_data")
    for folder in (root, root / "corpora", root / "corpora/cmudict", root / "corpora/wordnet"):
        folder.mkdir(0o755)  # NLTK refuses what a group may write
    for name, lines in files.items():
        (root / "corpora" / name).write_text("".join(f"{line}\n" for line in lines), newline="")
        (root / "corpora" / name).chmod(0o644)
    return str(root)


def _wordnet():
    files = {f"{name}.exc": [] for name, _ in _FILES.values()} | {"lexnames": ["00 all 1"], "index.sense": []}
    files |= {f"data.{name}": ["  1 WordNet 3.0 Copyright"] for name, _ in _FILES.values()}
    files, offsets, places = defaultdict(list, files), [], defaultdict(list)
    for number, (part, meaning, words) in enumerate(SENSES):
        name, code = _FILES[part]
        offsets.append(f"{sum(len(line) + 1 for line in files[f'data.{name}']):08}")
        lemmas = " ".join(f"{word} {number:x}" for word in words)
        pointers = f"001 ;u {offsets[0]} n 0000" if number == INSULT else "000"
        files[f"data.{name}"].append(f"{offsets[-1]} 00 {part} {len(words):02} {lemmas} {pointers} | {meaning}")
        for word, uses in words.items():
            places[word, part].append(offsets[-1])
            files["cntlist.rev"] += [f"{word}%{code}:00:{number:02}:: 1 {uses}"] * bool(uses)
    for (word, part), found in sorted(places.items()):
        files[f"index.{_FILES[part][0]}"].append(f"{word} {part} {len(found)} 0 {len(found)} 0 {' '.join(found)}")
    return files


def encoder_files(folder):
    """A BERT with no layers and no sense of order: texts are near if they share pieces of the dictionary's words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = re.findall("[a-z]+", " ".join(f"{meaning} {' '.join(words)}" for _, meaning, words in SENSES))
    pieces = sorted({*ascii_lowercase, *(word[at : at + 3] for word in words for at in range(0, len(word), 3))})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *(f"##{piece}" for piece in pieces)]
    model = BertModel(BertConfig(vocab_size=len(tokens), hidden_size=256, num_hidden_layers=0, num_attention_heads=1))
    vectors = torch.randn(len(pieces), 256, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        for table in model.embeddings.parameters():
            table *= table.dim() == 1
        model.embeddings.word_embeddings.weight[5:] = vectors.repeat(2, 1)
    model.save_pretrained(folder)
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}
