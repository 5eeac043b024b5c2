- id: skillgate
  name: skillgate
  description: Refuse a change that stops an Agent Skill from triggering.
  entry: skillgate check --staged
  language: python
  files: (?i)(^|/)skill\.md$
  stages: [pre-commit, pre-push, manual]
  # Deletions, links, manifests, policy files and eval sets arrive with no file name.
  always_run: true
  require_serial: true
  # Warnings and notices of a pass show only with this.
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: skillgate-lint
  name: skillgate lint
  description: Validate Agent Skill frontmatter, trigger fields and eval sets.
  entry: skillgate lint
  language: python
  files: |
    (?ix)(^|/)(
      skill\.md
      | (evals/([^/]+/)?[^/]* | [^/]*(eval|trigger|queries)[^/]*)\.(jsonl?|ndjson|ya?ml|toml|csv|tsv|txt)
      | [^/]*should[^/]*\.txt
      | evals/.+/(prompt\.md|case\.yaml|graders/[^/]+\.md)
      | [^/]*promptfoo[^/]*\.(json|ya?ml)
      | \.claude-plugin/(plugin|marketplace)\.json
    )$
  stages: [pre-commit, manual]
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
