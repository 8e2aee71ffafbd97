"""The web consultation: a page, and the stateless JSON API behind it."""
