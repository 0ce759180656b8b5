"""Installing and checking a station or hub on its machine."""
