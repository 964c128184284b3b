"""Hand-kept journals: a row a trade, under whatever headings their keeper chose."""
