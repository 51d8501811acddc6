"""The table of operators, and how it is put in front of PyTorch's kernels."""
