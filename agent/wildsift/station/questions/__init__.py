"""What the station asks, and the labels that come back."""
