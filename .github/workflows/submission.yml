name: Score a submission

# All code comes from the base branch. The pull request is never checked out: its predictions are read from git as
# data, by a job with no secret and no right to write. What counts is scored again on main, by publish.yml.
on:
  pull_request:
    paths: ["submissions/**", "!submissions/reference/**", "!submissions/README*"]

permissions:
  contents: read

concurrency:
  group: submission-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  score:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
      - run: git fetch --no-tags origin "pull/$NUMBER/head"
        env:
          NUMBER: ${{ github.event.pull_request.number }}
      # From v6 on, checkout keeps its token elsewhere, and this step fails.
      - run: git config --local --unset-all "http.$GITHUB_SERVER_URL/.extraheader"
      - uses: ./.github/actions/setup
      - name: Score the predictions
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}
        # A file's name or text may look like a workflow command, so commands are switched off first.
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          .venv/bin/python scripts/score_pull_request.py "$COMMIT" >> "$GITHUB_STEP_SUMMARY"
