"""Counting cost once when it arrives through two sources.

`compare` holds two sources' stored rows against each other, `pair` judges whether they are the same bill, `resolve`
chooses the copy that counts on each day, and `record` keeps that choice where dbt and the reports read it.
"""
