# MIXER (Ranzato et al. 2016): a real example's start is teacher-forced, and REINFORCE takes over more and more of
# its end. The reward is chrF unless another is given.
method: reinforce
mixer_positions: 3
policy_learning_rate: 0.001
