name: Verify submissions

on:
  pull_request:
    paths: ["leaderboard/**"]
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      PYTHONSAFEPATH: "1"
    steps:
      # The harness comes from the base branch, so a pull request's own code never runs here.
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha || github.sha }}
          path: harness
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          path: submitted
          sparse-checkout: leaderboard
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        run: pip install ./harness
      - name: Score the predictions again
        working-directory: submitted
        run: bench verify
      - name: Check that the tables are current
        working-directory: submitted
        run: bench leaderboard --check
