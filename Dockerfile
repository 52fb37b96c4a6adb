FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/cran-xapp
# The locked dependencies come first, so that a change to the source leaves their layer alone.
COPY requirements/runtime.txt requirements/
RUN /opt/cran-xapp/bin/pip install -r requirements/runtime.txt
COPY pyproject.toml README.md LICENSE ./
COPY models models
COPY services/cran_xapp services/cran_xapp
COPY sim_agent/cran_sim_agent sim_agent/cran_sim_agent
RUN /opt/cran-xapp/bin/pip install --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/cran-xapp /opt/cran-xapp
RUN useradd --uid 10001 --user-group --no-create-home cran \
    && install -d -o cran -g cran /var/cache/cran-xapp /var/lib/cran-xapp
# On this address the service starts only with a token, or with anonymous use allowed.
ENV PATH=/opt/cran-xapp/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/cran-xapp \
    CRAN_XAPP_STORE=/var/lib/cran-xapp/policies.sqlite \
    CRAN_XAPP_HOST=0.0.0.0
# Besides these, only /tmp is ever written, so the root file system can be read-only.
VOLUME ["/var/cache/cran-xapp", "/var/lib/cran-xapp"]
USER 10001:10001
EXPOSE 8080
CMD ["cran-xapp", "serve"]
