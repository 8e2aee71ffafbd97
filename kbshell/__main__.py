from kbshell.ui.cli import main

main()
