"""Labels, tables and documents as people and other tools save them."""
