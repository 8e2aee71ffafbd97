"""Models in DMN, the standard in which decision models are exchanged."""
