"""The embedded warehouse, and the Parquet copy that its readers see."""
