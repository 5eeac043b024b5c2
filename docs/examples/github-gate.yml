# Replace OWNER with the GitHub user or organisation that has your copy of skillgate, and COMMIT with the commit to use.
name: skillgate

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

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
      - id: gate
        uses: OWNER/skillgate@COMMIT
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          comment: true
          cache: true
      - name: Keep fresh recordings for contributors who have no agent
        if: ${{ !cancelled() && steps.gate.outputs.recordings != '' }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: skillgate-recordings
          path: ${{ steps.gate.outputs.recordings }}
          include-hidden-files: true
