"""From a recording to the vectors that a model learns on."""
