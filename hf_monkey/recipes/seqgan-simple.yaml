# The simplified SeqGAN of the post "Training a Shakespeare Reciting Monkey using RL and SeqGAN":
# one reward for a whole text, P(real) plus chrF.
method: seqgan
feedback: text
rewards: [chrf]
embedding_size: 32
hidden_size: 256
dense_sizes: []
epochs: 10
steps: 200
policy_batch_size: 512
max_length: 65
policy_learning_rate: 0.001
anneal: false
baseline: mean
filter_widths: [2, 3, 4, 5]
filter_counts: [8, 8, 8, 8]
discriminator_optimizer: adagrad
discriminator_learning_rate: 0.01
discriminator_pool: 5  # 2,560 texts of each kind ...
discriminator_steps: 50  # ... for 10 epochs
discriminator_batches: 3
discriminator_epochs: 3
