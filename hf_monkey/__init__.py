"""Teach a character LSTM to invent lines, words and names."""
