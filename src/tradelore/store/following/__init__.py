"""What a process keeps in memory to answer quickly. It follows the log, and the gate never reads it."""
