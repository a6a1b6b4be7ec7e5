FROM python:3.11-slim-trixie

# pg_dump and psql, for backup and restore.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu \
        "$(grep -o '^torch==[0-9.]*' requirements.txt)" \
    && pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --constraint requirements.txt ".[server]" \
    && useradd --system --create-home delicate \
    && install -d -o delicate /data

USER delicate
WORKDIR /data
ENV DELICATE_HOME=/data HF_HOME=/data/hub
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "--bind=0.0.0.0:8000", "--workers=2", "--threads=4", "delicate_web.wsgi"]
