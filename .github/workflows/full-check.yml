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
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
        with:
          save-cache: "true"
      - name: Get the images that the speakers run on
        run: .venv/bin/isicbench data prepare isic-cub50
      - run: make check ARGS=--full
