"""The pages. Each module gathers what its template shows."""
