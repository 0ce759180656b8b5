"""From a file's bytes to vectors, and to what a person is shown."""
