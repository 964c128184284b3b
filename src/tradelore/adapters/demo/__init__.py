"""The made-up book behind `demo --serve`."""
