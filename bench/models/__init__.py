"""Real models, for the tests and the benchmark of the ONNX Runtime provider."""
