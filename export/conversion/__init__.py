"""From a fitted scikit-learn classifier to a verified ONNX or TFLite file."""
