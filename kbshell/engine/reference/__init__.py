"""The definition of what a base concludes: one step at a time, keeping the record of what fired and what is open."""
