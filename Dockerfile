FROM python:3.11-slim AS build
# Any of s3, ray, text and images, separated by spaces.
ARG EXTRAS="s3"
ENV UV_PROJECT_ENVIRONMENT=/opt/blogroll UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv
WORKDIR /source
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project $(for extra in $EXTRAS; do echo --extra $extra; done)
COPY . .
RUN uv sync --frozen --no-default-groups --no-editable --inexact

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/blogroll blogroll
COPY --from=build /opt/blogroll /opt/blogroll
# The code is read-only to its user, so compiled kernels are kept in the home.
ENV PATH=/opt/blogroll/bin:$PATH \
    BLOGROLL_HOME=/var/lib/blogroll \
    NUMBA_CACHE_DIR=/var/lib/blogroll/.cache/numba \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/blogroll
VOLUME /var/lib/blogroll
EXPOSE 8000
ENTRYPOINT ["blogroll"]
CMD ["serve", "--host", "0.0.0.0"]
