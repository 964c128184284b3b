"""The formats that this package reads."""

from tradelore.adapters.importers.family import Family

FAMILY = Family()
