"""All that passes between the hub and its stations."""
