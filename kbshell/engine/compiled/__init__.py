"""The plan as Python source: the quick route for `kb.run`, whose expressions the relations' loops share."""
