"""The textbook programs, run on a student's own input."""
