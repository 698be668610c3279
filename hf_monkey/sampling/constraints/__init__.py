"""Wishes: what they are, their automaton, and the two ways to meet a rare one, steering and listing."""
