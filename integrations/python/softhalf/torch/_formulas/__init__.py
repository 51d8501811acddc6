"""Formulas that make an operator reproducible, by computing it from operators that are."""
