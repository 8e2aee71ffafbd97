"""Tools that find faults in a knowledge base."""
