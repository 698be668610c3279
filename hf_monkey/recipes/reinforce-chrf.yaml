# REINFORCE from scratch, as in the post "Training a Shakespeare Reciting Monkey using RL and SeqGAN".
method: reinforce
rewards: [chrf]
epochs: 0
embedding_size: 32
hidden_size: 256
dense_sizes: []
steps: 500
policy_batch_size: 256
max_length: 60
policy_learning_rate: 0.001
anneal: false
baseline: mean
scale_rewards: false
repeat_penalty: false
kl_weight: 0.0
