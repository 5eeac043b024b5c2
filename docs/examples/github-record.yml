# Replace OWNER with the GitHub user or organisation that has your copy of skillgate, and COMMIT with the commit to use.
name: skillgate record

on: workflow_dispatch

permissions:
  contents: read

jobs:
  record:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install skillgate and Claude Code
        env:
          TOOLS: ${{ runner.temp }}/tools
        run: |
          python3 -I -m venv "$TOOLS"
          "$TOOLS/bin/pip" install "git+https://github.com/OWNER/skillgate@COMMIT"
          "$TOOLS/bin/pip" install --no-deps claude-agent-sdk==0.2.205
          printf '%s\n' "$TOOLS/bin" "$TOOLS"/lib/*/site-packages/claude_agent_sdk/_bundled >>"$GITHUB_PATH"
      - name: Record one share of the skills
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}/4
        # The limits are each job's. The same command with --dry-run gives the figures for yours.
        run: skillgate record --all --shard "$SHARD" --max-runs 5000 --max-cost 200
      - name: Make a patch of what it wrote
        if: ${{ !cancelled() }}
        env:
          PATCH: ${{ runner.temp }}/shard-${{ matrix.shard }}.patch
        run: |
          git add --all
          git diff --cached >"$PATCH"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: recordings-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.patch
