"""What every format shares: bytes to text, tables, archives, numbers and times as people write them."""
