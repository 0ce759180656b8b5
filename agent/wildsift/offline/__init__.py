"""Work on a finished folder: classify, evaluate and replay."""
