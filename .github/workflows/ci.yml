# Every check is in .ci/run, so that it can be repeated on any Debian or Ubuntu machine.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    # The release of clang-format decides the format, so the checks run on the Debian that the source is formatted on.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what the checkout and .ci/run start from
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
