"""`hf-monkey demo`: a Gradio page on loopback, for trying a model."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # read when gradio is imported
