"""All of the hub's SQL, behind plain functions with typed rows."""
