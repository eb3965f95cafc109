"""Incidents, whichever detector finds them: their record, their messages and accepting them."""
