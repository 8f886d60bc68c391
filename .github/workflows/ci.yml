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
  nox:
    name: ${{ matrix.session }} (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        session: [tests, lowest, smoke, wheel]
        include:
          - { os: macos-latest, session: tests }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install nox
      - run: python -m nox -s ${{ matrix.session }}
      - if: always() && matrix.session == 'smoke'
        uses: actions/upload-artifact@v7
        with:
          name: smoke-results
          path: results/smoke
          if-no-files-found: ignore
