name: Recompute every result

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 340
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          save-cache: "true"
      - name: Get the speakers' images and the metrics' models, or fail
        run: |
          .venv/bin/isicbench data prepare isic-cub50
          .venv/bin/isicbench data prepare muse --no-images
      - run: make check ARGS=--full
