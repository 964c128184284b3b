"""One rule a file. Each gives a cap on the stake; the smallest wins."""
