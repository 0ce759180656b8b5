"""All of the station's SQL, behind plain functions with typed rows."""
