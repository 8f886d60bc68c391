"""The `geonet` command."""
