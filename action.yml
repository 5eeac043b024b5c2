name: skillgate
description: Fail the job when a change stops an Agent Skill from triggering.
branding:
  icon: shield
  color: blue

inputs:
  api-key:
    description: The runner's API key, or a Claude OAuth token. With no login it replays recordings.
    default: ""
  mode:
    description: >-
      With a login, "live" takes no recording on trust and "auto" runs only what is not recorded.
      The default is "live", but with the cache input it is "auto" for a push and a merge queue.
    default: ""
  comment:
    description: Keep one comment with the verdict on the pull request. It needs the permission pull-requests write.
    default: "false"
  cache:
    description: Keep runs between the jobs of a pull request, so that it pays for each once.
    default: "false"
  working-directory:
    description: The checkout's folder, if it is not the workspace's root.
    default: "."
  base:
    description: A branch or commit to compare with, in place of the event's base.
    default: ""
  all:
    description: Also check unchanged skills against their recordings. Events with no base, such as schedule, do.
    default: "false"
  shard:
    description: I/N, to take only the I-th of N shares of the skills.
    default: ""
  runner:
    description: Overrides the runner setting, and says whose key api-key is. The agent that it names is installed.
    default: ""
  model:
    description: Overrides the model setting.
    default: ""
  max-runs:
    description: Overrides the max-runs setting. With neither, it is 2000.
    default: ""
  max-cost:
    description: Overrides the max-cost setting, in dollars. Where no limit at all is set, it is 100.
    default: ""
  python:
    description: The Python to install with, 3.11 or newer.
    default: python3
  token:
    description: Writes the comment, and fetches commits and files where the checkout kept no credentials.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 passed, 1 failed, 2 wrong usage or settings, 3 could not measure.
    value: ${{ steps.check.outputs.exit-code }}
  verdict:
    description: The worst verdict of any skill.
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: A folder with skillgate.json, .md, .sarif, .xml and .html.
    value: ${{ steps.check.outputs.reports }}
  recordings:
    description: A folder of fresh recordings to copy into .skillgate, or empty if there are none.
    value: ${{ steps.check.outputs.recordings }}
  drafts:
    description: A folder of drafted eval sets and their recordings to copy over the repository, or empty.
    value: ${{ steps.check.outputs.drafts }}

runs:
  using: composite
  steps:
    - name: Install skillgate
      id: install
      shell: bash
      env:
        SKILLGATE_PYTHON: ${{ inputs.python }}
        SKILLGATE_HAS_KEY: ${{ inputs.api-key != '' }}
        SKILLGATE_COMMENT: ${{ inputs.comment }}
        SKILLGATE_CACHE: ${{ inputs.cache }}
        SKILLGATE_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        SKILLGATE_SHARD: ${{ inputs.shard }}
        SKILLGATE_RUNNER: ${{ inputs.runner }}
        SKILLGATE_MODEL: ${{ inputs.model }}
        SKILLGATE_MATRIX: ${{ toJSON(matrix) }}
      run: bash "$GITHUB_ACTION_PATH/hooks/action-install"

    - name: Restore the pull request's runs
      id: restore
      if: steps.install.outputs.cache != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.install.outputs.cache-key }}
        restore-keys: ${{ steps.install.outputs.cache-prefix }}

    - name: Check skills
      id: check
      shell: bash
      env:
        SKILLGATE_KEY: ${{ inputs.api-key }}
        SKILLGATE_MODE: ${{ inputs.mode }}
        SKILLGATE_COMMENT: ${{ inputs.comment }}
        SKILLGATE_CACHE: ${{ inputs.cache }}
        SKILLGATE_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        SKILLGATE_BASE: ${{ inputs.base }}
        SKILLGATE_ALL: ${{ inputs.all }}
        SKILLGATE_SHARD: ${{ inputs.shard }}
        SKILLGATE_RUNNER: ${{ inputs.runner }}
        SKILLGATE_MODEL: ${{ inputs.model }}
        SKILLGATE_MATRIX: ${{ toJSON(matrix) }}
        SKILLGATE_MAX_RUNS: ${{ inputs.max-runs }}
        SKILLGATE_MAX_COST: ${{ inputs.max-cost }}
        SKILLGATE_TOKEN: ${{ inputs.token }}
      # A cancellation signals the step's first process alone.
      run: exec "$RUNNER_TEMP/skillgate-venv/bin/python" -I -m skillgate.action check

    # Also after a refusal or a cancellation. After a restore that was cut off, it would hide the last entry.
    - name: Save the pull request's runs
      if: always() && steps.restore.outcome == 'success' && steps.check.outputs.runs != '0'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.install.outputs.cache-key }}
