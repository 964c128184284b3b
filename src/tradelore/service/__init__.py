"""Operations on a book. This layer owns transactions and the clock."""
