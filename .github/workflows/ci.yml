name: CI

# A submission has no stored result until after its merge, so the other two workflows look after it.
on:
  push:
    branches: [main]
    paths: ["**", "!submissions/**", "submissions/reference/**"]
  pull_request:
    paths: ["**", "!submissions/**", "submissions/reference/**"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          save-cache: ${{ github.event_name == 'push' }}
      - run: bash .ci/run
