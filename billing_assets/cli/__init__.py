"""The `billing` command. Subcommands import what they need when they run, so that the rest start quickly."""
