"""Finding unusual cost in daily series. Everything but `reading` and `drivers` is pure."""
