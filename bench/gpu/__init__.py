"""The CUDA backend beside PyTorch, on one GPU. It needs only NumPy and PyTorch, and no network."""
