# SeqGAN as in Yu et al. (2017): Monte Carlo rollouts give the value of every prefix.
method: seqgan
feedback: rollouts
steps: 200
rollouts: 16
rollout_keep: 0.8
policy_batch_size: 64
policy_learning_rate: 0.001
anneal: false
baseline: none
filter_widths: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20]
filter_counts: [100, 200, 200, 200, 200, 100, 100, 100, 100, 100, 160, 160]
highway: true
discriminator_embedding_size: 64
discriminator_dropout: 0.25
discriminator_learning_rate: 0.0001
discriminator_steps: 300
discriminator_batches: 5
discriminator_epochs: 3
