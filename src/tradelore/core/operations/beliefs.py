"""Operations on beliefs."""
