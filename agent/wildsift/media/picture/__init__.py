"""From a picture's bytes to the vector that a model learns on."""
