# Both stages use the same Debian release, so that the binary finds the glibc that it was linked against.
FROM docker.io/library/rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin narthex && cp target/release/narthex /narthex

FROM gcr.io/distroless/cc-debian13
COPY --from=build /narthex /bin/narthex
USER 65534:65534
EXPOSE 11080 11090
ENTRYPOINT ["/bin/narthex"]
