from kbshell.sheets.recognition import import_file

__all__ = ["import_file"]
