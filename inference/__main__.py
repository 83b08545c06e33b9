import sys

from inference.cli.analyse import analyse_command

sys.exit(analyse_command(sys.argv[1:]))
