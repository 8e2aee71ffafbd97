"""Bayesian expert sheets: outcomes, questions, priors and triples, in whatever layout people keep them."""
