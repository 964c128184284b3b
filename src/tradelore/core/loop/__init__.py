"""The decision loop: what it is told, what it proposes, and the risk manager that has the last word."""
