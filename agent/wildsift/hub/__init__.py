"""The dashboard's server: people, labels and pictures. It learns nothing itself."""
