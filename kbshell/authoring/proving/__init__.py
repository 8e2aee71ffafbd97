"""Proofs about a base, on the Z3 solver.

The encoding never rules out a case that can happen: what it cannot express exactly, it leaves free. So "no such case"
is a proof, and a case that the solver offers counts only after the engine has confirmed it.
"""
