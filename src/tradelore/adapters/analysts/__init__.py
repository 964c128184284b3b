"""Analysts. Each proposes a view of one signal, off the money path; none places an order."""
