"""Data-call endpoints, reports and charts. Workers import all but `service`, which has the store."""
