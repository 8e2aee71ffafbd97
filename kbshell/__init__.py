"""kbshell"""
