# The builder needs Rust and a C compiler. The runtime needs glibc, no older than the builder's.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-slim-trixie
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY .cargo .cargo
COPY src src
COPY examples/*.rs examples/
RUN cargo build --release --locked --bins --example file_executor \
    && mkdir -p /out/data \
    && mv target/release/toolgate target/release/examples/file_executor /out/

FROM ${RUNTIME_IMAGE} AS runtime
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
# A number, so that Kubernetes can see that it is not root.
USER 65532:65532
WORKDIR /data
VOLUME /data

# The example executor, for the Compose file.
FROM runtime AS example-executor
COPY --from=build /out/file_executor /usr/local/bin/
EXPOSE 9000
ENTRYPOINT ["/usr/local/bin/file_executor", "/data", "0.0.0.0:9000"]

FROM runtime AS toolgate
COPY --from=build /out/toolgate /usr/local/bin/
ENV TOOLGATE_LISTEN=0.0.0.0:8470 \
    TOOLGATE_DATABASE_URL=sqlite:/data/toolgate.db
EXPOSE 8470
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["/usr/local/bin/toolgate", "healthcheck"]
ENTRYPOINT ["/usr/local/bin/toolgate"]
CMD ["serve"]
