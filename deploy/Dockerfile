# Build from the repository's root: docker build --file deploy/Dockerfile .
FROM python:3.11-slim-bookworm

ENV PYTHONUNBUFFERED=1 DO_NOT_TRACK=1 DAGSTER_DISABLE_TELEMETRY=1

# Named one by one, so that no settings or tokens reach the image.
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY billing_assets billing_assets
COPY dbt dbt

# Cloud Run mounts each secret in a read-only folder of its own, and a run keeps its scratch files
# beside the settings: hence the links.
RUN pip install --no-cache-dir --constraint constraints.txt '.[postgres]' \
    && useradd --uid 1000 --no-create-home --home-dir /tmp billing \
    && install --directory --mode 1777 /billing /dagster \
    && ln --symbolic /mnt/settings/billing.toml /billing/billing.toml \
    && ln --symbolic /mnt/tokens/env /billing/.env

USER 1000
WORKDIR /billing
CMD ["billing", "run"]
