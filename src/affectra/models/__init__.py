"""The maths of each model, in torch or scikit-learn."""
