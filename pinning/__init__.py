"""Identity, time, provenance, the pinner, the store and the backend port."""
