"""How a short corpus is learned, chosen by cross-validation."""
