"""What users import into their own programs."""
