FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml hatch_build.py constraints.txt README.md LICENSE ./
COPY memoryhub memoryhub
COPY templates templates
COPY static static
COPY clients/browser clients/browser
RUN python -m venv /opt/memoryhub
RUN /opt/memoryhub/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 --home-dir /data memoryhub
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -o 10001 -m 700 /data /data/keys /cache
COPY --from=build /opt/memoryhub /opt/memoryhub
ENV PATH=/opt/memoryhub/bin:$PATH \
    MEMORYHUB_HOME=/data \
    MEMORYHUB_CACHE=/cache \
    HF_HOME=/cache/huggingface \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["memoryhub", "web", "--host", "0.0.0.0"]
