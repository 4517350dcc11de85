"""Prediction from a bundle, on ONNX Runtime. No torch here."""
