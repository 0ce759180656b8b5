"""Tells people what their stations have seen, and what needs them."""
