"""Finds and reads the frames that JGTML writes."""
