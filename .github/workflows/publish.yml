name: Publish the leaderboard

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency: publish

jobs:
  build:
    if: github.ref == 'refs/heads/main' # a manual start can name any branch
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main # the newest, with the results that an earlier run of this job has pushed
      - uses: ./.github/actions/setup
        with:
          save-cache: "true"
      - run: make site
      - name: Commit the results
        run: |
          git add --all leaderboard/results
          git diff --cached --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --message "Store the results of new submissions"
          git pull --rebase origin main
          git push origin HEAD:main
      - uses: actions/upload-pages-artifact@v5
        with:
          path: leaderboard/site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
