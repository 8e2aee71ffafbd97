"""What a base means, in the form that every back end reads: types, functions, typed nodes, and the plan."""
