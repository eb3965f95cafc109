"""Running a SELECT that a user or an assistant wrote, so that it can only read the tables that it is offered."""
