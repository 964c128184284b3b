"""Operations that only the console calls. No route or RPC method names them, so they are free to change."""
