"""Bundles: a folder with `bundle.yaml`, pipeline files, SQL, notebooks and data."""
