"""The bundled knowledge bases and their tables."""
