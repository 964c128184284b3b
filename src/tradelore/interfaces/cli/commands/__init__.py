"""The commands, one module a task."""
