"""Suites made from what users have: a running model, an ONNX file, a profiler's trace or oneDNN's log."""
