name: skillgate

on:
  pull_request:
  merge_group:
  push:
    branches: [@BRANCH@]

permissions:
  contents: read

jobs:
  skillgate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
@FETCH@      - uses: @ACTION@
        with:
@RUNNER@          # Without this secret, as on a fork, the committed recordings are replayed.
          api-key: ${{ secrets.@SECRET@ }}
