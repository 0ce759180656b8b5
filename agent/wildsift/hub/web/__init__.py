"""The dashboard: pages, their API, and the guard in front of both."""
