"""HTTP faces over the services in `control`."""
