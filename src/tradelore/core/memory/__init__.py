"""Views of the closed trades for an agent: recall, beliefs, behaviour, affect, sizing and reflection."""
