"""Methods that induce rules from examples."""
