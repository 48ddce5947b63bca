# The LLM judge only. For the local judge, see docs/operations.md.
FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --system --create-home --home-dir /data grader
USER grader
WORKDIR /data
VOLUME /data
ENV GRADER_HOST=0.0.0.0 GRADER_HEALTH_PORT=3001
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:3001/health')"]
ENTRYPOINT ["grader"]
CMD ["serve"]
