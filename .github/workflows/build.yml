name: Build wheels and binaries

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update --no-self-update stable
      - run: cargo build --release --locked --all-features
      - run: pipx run cibuildwheel --output-dir wheels
        env:
          # One wheel serves Python 3.10 and later.
          CIBW_BUILD: cp310-*
          CIBW_ARCHS: auto64
          CIBW_SKIP: "*-musllinux*"
          CIBW_BEFORE_ALL_LINUX: curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_TEST_COMMAND: isomarch stats {project}/data/torus.npy --check
      - uses: actions/upload-artifact@v4
        with:
          name: isomarch-${{ runner.os }}-${{ runner.arch }}
          path: |
            wheels/*.whl
            target/release/isomarch
            target/release/isomarch.exe
