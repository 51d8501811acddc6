"""Python that takes the rarer calls of the table, and computes them from other operators."""
