# The measurement and the latency guard in a pinned environment: the daemon's own image, so that the base, the
# libraries and the programs are those that are deployed. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t codemode .
#   docker build -f bench/Dockerfile -t codemode-bench bench
#   docker run --rm --network none --cpus 2 --memory 2g --read-only --cap-drop ALL codemode-bench
#
# Further arguments, such as --json, go to each measurement.
ARG CODEMODE_IMAGE=codemode
FROM ${CODEMODE_IMAGE}
ENTRYPOINT ["sh", "-ec", "\
for engine in quickjs v8; do codemode bench --engine $engine \"$@\"; done; \
for engine in quickjs v8; do codemode bench --engine $engine --guard; done", "bench"]
CMD []
