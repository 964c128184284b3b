"""Pure logic: no clock, no I/O."""
