"""The machine: SQLite, settings, paths, folders, tables and systemd."""
