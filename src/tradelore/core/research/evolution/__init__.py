"""A search for strategies that counts its trials, and confirms on bars that it has never seen."""
