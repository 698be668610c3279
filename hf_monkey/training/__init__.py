"""Training: the settings, one loop for each method, and the run that they share."""
