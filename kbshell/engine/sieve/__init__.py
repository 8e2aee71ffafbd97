"""The quick way to run one case: one bit a rule, in Python integers.

A rule that tests attributes against constants is a few *terms*, each a conjunction with a bit of its own. A slot's
value selects a mask of the terms that it spoils; the bits left over are the rules that fire. The masks and the
decisions are memos of the evaluator's own functions, so the sieve adds speed and no meaning. Slots that do not fit
are left to the evaluator.
"""
