"""Tenon beside the libraries that people would use instead. docs/performance.md has the method.

operators/    single calls and small jobs on the CPU      make bench-peers
models/       whole models, beside ONNX Runtime           make bench-models
gpu/          the CUDA backend, beside PyTorch            make gpu-bench
python_calls  the cost of a small call from Python        make bench-python
peers/        how each library makes a call
"""
