"""What lets an auditor check a book: checkpoints, proofs, `verify`, and redaction that leaves them sound."""
