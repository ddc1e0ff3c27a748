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
      - name: Only a maintainer says that speech was scored again
        if: >-
          github.event_name == 'pull_request' &&
          !contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.pull_request.author_association)
        working-directory: submitted
        run: |
          find leaderboard -name verified.json -print0 | while IFS= read -r -d '' stamp; do
            task=$(jq -r .task "$(dirname "$stamp")/result.json")
            case "$task" in *-cer | *-wer) ;; *) cmp "$stamp" "../harness/$stamp" ;; esac
          done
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
