"""Operations on reviews."""
