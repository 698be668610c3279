# The default SeqGAN: a reward for each character, from the position head.
method: seqgan
