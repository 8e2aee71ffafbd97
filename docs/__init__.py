"""The manual and the course, which `kbshell course` serves."""
