"""The machinery of a run: settings, data, the clock, checkpoints, processes, the folder and the closing report."""
