# From the repository's root: docker build -f deploy/Dockerfile -t streamprofile .
FROM python:3.12-slim AS build
# For example: --build-arg EXTRAS='[registry]'
ARG EXTRAS=""
WORKDIR /source
COPY . .
RUN python -m venv /opt/streamprofile \
    && /opt/streamprofile/bin/pip install --no-cache-dir -c requirements.lock ".${EXTRAS}"

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home streamprofile
COPY --from=build /opt/streamprofile /opt/streamprofile
# Kernels are compiled for the CPU at hand, at the first start.
ENV PATH=/opt/streamprofile/bin:$PATH NUMBA_CACHE_DIR=/tmp/kernels
USER 10001
WORKDIR /home/streamprofile
EXPOSE 8080 9464
ENTRYPOINT ["streamprofile"]
