"""The ONNX models, as a bundle with its manifest."""
