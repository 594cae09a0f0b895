FROM python:3.14.8-slim-trixie@sha256:a2b82f3c48559aa0a8446d9af49826b6e2b2016f4cd2afabfe6013ec53729170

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
