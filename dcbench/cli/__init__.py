"""Commands and terminal output. Commands import what they need when run, so `--help` stays quick."""
