# Replace OWNER with the GitHub user or organisation that has your copy of skillgate, and COMMIT with the commit to use.
name: skillgate nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/skillgate@COMMIT
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          shard: ${{ matrix.shard }}/4
          # About 80 runs for each skill of 20 cases in the shard.
          max-runs: 2000
