# The network of the post "Whatly regards her speechitating?", trained in batches.
embedding_size: 0
hidden_size: 128
dense_sizes: [128, 128]
dropout: 0.2
dense_dropout: 0.2
weight_dropout: 0.0
epochs: 2
