"""What a model means: its plan, its evaluation and its explanations."""
