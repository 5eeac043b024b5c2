name: skillgate

on:
  pull_request:
  merge_group:
  push:
    branches: [@BRANCH@]

permissions:
  contents: read

# A new push to a pull request cancels its older job. No other job is cancelled, as each checks its own commits.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  skillgate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
@FETCH@      - uses: @ACTION@
        with:
@RUNNER@          # Without this secret, as on a fork, the committed recordings are replayed.
          api-key: ${{ secrets.@SECRET@ }}
          comment: true
          cache: true
