"""Tells webhooks and Slack what happens to runs."""
