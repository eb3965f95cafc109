"""Reading a vendor's HTTP API."""
