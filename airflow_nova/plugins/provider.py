"""How the package describes itself to `airflow providers list`."""

from typing import Any

from airflow_nova.settings import SECRET_KEYS


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-nova",
        "name": "Nova",
        "description": "Pipelines of YAML, SQL and notebooks that load and transform Iceberg tables.",
        "operators": [{"integration-name": "Nova", "python-modules": ["airflow_nova.operators"]}],
        # Declared so that Airflow hides their values. `airflow.cfg.example` describes every setting.
        "config": {
            "nova": {
                "description": None,
                "options": {
                    key: {
                        "description": None,
                        "version_added": None,
                        "type": "string",
                        "example": None,
                        "default": "",
                        "sensitive": True,
                    }
                    for key in SECRET_KEYS
                },
            }
        },
    }
