skillgate:
  image: python:3.13
  parallel: 4
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - pip install "git+$SKILLGATE_REPOSITORY@$SKILLGATE_COMMIT"
    # The target's commit is given in merged-results pipelines and merge trains, where HEAD holds others' edits too.
    - >-
      skillgate check --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      --head HEAD --mode replay --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --report junit:skillgate.xml --report html:skillgate.html
  artifacts:
    when: always
    paths: [skillgate.html]
    reports:
      junit: skillgate.xml
