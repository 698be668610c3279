# The default SeqGAN, and the base of every other: a reward for each character from the causal head.
method: seqgan
feedback: characters
policy_batch_size: 128
policy_learning_rate: 0.002
policy_momentum: 0.5
baseline: none  # the rewards are centred instead
discount: 0.7
kl_weight: 0.0
