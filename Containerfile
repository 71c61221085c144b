FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed && scripts/print-notices >NOTICES

FROM debian:bookworm-slim
# curl and jq are for forelook-comment. Git refuses a checkout of another user's, as a mounted one is, unless told.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git jq openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --uid 10001 --user-group --create-home forelook \
    && install --directory --mode 1777 /cache
COPY --from=build /installed/bin/forelook /source/scripts/forelook-comment /usr/local/bin/
COPY --from=build /source/LICENSE /source/NOTICES /usr/share/doc/forelook/
# Outside the home folder, so that there is a cache under any --user.
ENV FORELOOK_CACHE_DIR=/cache
USER 10001:10001
WORKDIR /work
ENTRYPOINT ["forelook"]
