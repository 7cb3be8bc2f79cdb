"""One module for each `edge` command, with `add_arguments(parser)` and `run(args)`."""
