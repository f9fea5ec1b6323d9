# From the repository's root:
#   docker build -f deploy/Dockerfile -t structural-twin .
#   docker build -f deploy/Dockerfile -t structural-twin --build-arg DEVICE=cuda .
FROM python:3.11-slim-bookworm AS build
ARG DEVICE=cpu
ENV PATH=/opt/twin/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
WORKDIR /source
COPY constraints.txt .
# On Linux the usual torch wheel brings the CUDA libraries; the CPU wheel is some gigabytes smaller.
RUN python -m venv /opt/twin && case "$DEVICE" in \
        cpu) pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch ;; \
        cuda) pip install torch ;; \
        *) echo "DEVICE should be cpu or cuda" && exit 1 ;; \
    esac
COPY . .
RUN pip install .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home twin && install -d -o twin -g twin /data
COPY --from=build /opt/twin /opt/twin
ENV PATH=/opt/twin/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
VOLUME /data
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=20s --start-period=60s CMD ["twin", "status", "/site/site.toml", "--check"]
ENTRYPOINT ["twin"]
CMD ["run", "/site/site.toml"]
