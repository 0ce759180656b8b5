"""How each station and camera is doing."""
