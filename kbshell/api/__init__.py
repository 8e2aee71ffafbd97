"""The layers joined behind the public names."""
