"""The `twin` command. Modules import what they need inside each command, so that `--help` is instant."""
