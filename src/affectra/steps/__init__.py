"""Fitted steps between a front end and a model, for what ONNX can't express well.

Each keeps its state in plain arrays, and runs the same code in training and in prediction.
"""
