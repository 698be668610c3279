"""A generator for places without Python: a JavaScript module, a page, and one step of the network in ONNX."""
