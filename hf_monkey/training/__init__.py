"""The algorithms, a file each: `mle`, `reinforce`, `mixer`, `replay`, `seqgan`, `seqgan_characters` and `markov`.

They are built from `policy` (samples and their log-probabilities), `losses` and `learner`.
"""
