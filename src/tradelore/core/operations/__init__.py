"""Every operation on a book, declared once. The service, the client and the interfaces work from these."""
