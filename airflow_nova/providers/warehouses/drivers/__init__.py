"""Sessions through the vendors' drivers. Importing one of these modules imports its driver."""
