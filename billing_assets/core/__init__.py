"""Days, money, errors and the cost model: what every other package is written in."""
