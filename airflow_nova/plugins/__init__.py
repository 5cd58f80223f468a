"""What Airflow loads: the plugin, the provider description and the auth manager."""
