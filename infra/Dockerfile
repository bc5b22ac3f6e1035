# One image for every role. Build from the repository's root:
#   docker build -f infra/Dockerfile -t phenoloop:0.1.0 .
FROM python:3.11-slim

RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu \
    torch==2.13.0+cpu

COPY pyproject.toml README.md /source/
COPY phenotype_lib /source/phenotype_lib
COPY flows /source/flows
COPY services /source/services
COPY infra/issue-certificate /usr/local/bin/
RUN pip install --no-cache-dir "/source[postgres,ray,readstat,s3]" \
    && useradd --create-home --uid 1000 phenoloop \
    && install -d -m 700 -o phenoloop /workspace

USER 1000
WORKDIR /home/phenoloop
ENV PHENOLOOP_WORKSPACE=/workspace
ENTRYPOINT ["phenoloop"]
CMD ["--help"]
