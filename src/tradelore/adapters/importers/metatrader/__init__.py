"""MetaTrader 5 history reports, as XLSX, HTML or CSV and in any language."""
