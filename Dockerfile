FROM python:3.12.15-slim-trixie@sha256:05cda9777409a9c3ffddd94a4c476b79f0769a0b4857f0c7ed9226b6800b0d6f

# "s3" for CPU machines; "s3,gpu" adds PyTorch, whose wheels bring their own CUDA libraries.
ARG EXTRAS=s3

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY greenview /source/greenview
RUN pip install --no-cache-dir --prefer-binary --constraint /source/constraints.txt "/source[${EXTRAS}]" \
    && rm -r /source \
    && useradd --create-home --uid 10001 greenview \
    && mkdir /store \
    && chown greenview /store

USER greenview
WORKDIR /home/greenview
ENTRYPOINT ["greenview"]
