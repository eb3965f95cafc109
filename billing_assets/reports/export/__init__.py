"""Attributed cost as files for other tools."""
