# From the repository's root: docker build --file deploy/Dockerfile --tag airflow-nova:0.3.0 .
FROM apache/airflow:slim-3.4.1-python3.11

# Add those that your connections need, such as mysql or kafka.
ARG EXTRAS=kubernetes,s3,trino,vault

COPY --chown=airflow:0 pyproject.toml README.md constraints.txt /tmp/nova/
COPY --chown=airflow:0 airflow_nova /tmp/nova/airflow_nova
# The two providers are for Airflow's own database, and for task logs on S3.
RUN pip install --no-cache-dir --constraint /tmp/nova/constraints.txt "/tmp/nova[${EXTRAS}]" \
        apache-airflow-providers-amazon apache-airflow-providers-postgres \
    && rm -rf /tmp/nova
