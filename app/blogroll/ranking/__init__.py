"""Eligibility, candidates, signals and rankers: the same code in training and in serving."""
