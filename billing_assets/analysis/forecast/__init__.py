"""Where each vendor's month is heading."""
