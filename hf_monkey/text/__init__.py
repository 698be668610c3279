"""Text as hf-monkey sees it: the normal form, words and fingerprints. Nothing here imports torch."""
