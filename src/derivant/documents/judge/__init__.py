"""The status of each link."""
