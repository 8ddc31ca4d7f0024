name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Restore compiled objects, lint results and Kafka's jars
        uses: actions/cache@v4
        with:
          path: /tmp/cache
          key: ci-${{ github.sha }}
          restore-keys: ci-

      # tools/install knows Debian 12's packages, and adds the rest.
      - name: Make a Debian 12 image with a Docker client
        run: |
          docker build --tag weir-ci - <<'END'
          FROM debian:12
          COPY --from=docker:cli /usr/local/bin/docker /usr/local/bin/
          RUN apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates
          END

      # Brokers run beside this container, on the runner's engine. So it shares their network, which a job's
      # `container:` cannot, and has the folders with their configs at the runner's paths.
      # tools/broker would fall back to the jars if the image did not come up. With --docker it fails instead.
      - name: Run .ci/run
        run: |
          docker run --rm --init --network host --env XDG_CACHE_HOME=/tmp/cache --workdir "$PWD" \
            --volume /var/run/docker.sock:/var/run/docker.sock --volume "$PWD:$PWD" --volume /tmp:/tmp \
            weir-ci sh -c 'tools/broker up --docker && tools/broker down && .ci/run'

      - name: Give the runner what root wrote
        if: always()
        run: sudo chown --recursive "$(id -u)" . /tmp/cache

      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: |
            build/release/tests/ctest.log
            build/chaos/
          if-no-files-found: ignore
