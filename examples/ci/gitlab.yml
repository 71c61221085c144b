# Add to .gitlab-ci.yml. It needs an image built from forelook's Containerfile, and the masked variable
# FORELOOK_COMMENT_TOKEN: an access token with the api scope and the Reporter role.
forelook:
  image:
    name: registry.example.com/forelook:0.1.0
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # A slow run must not overwrite the note of a later one.
  interruptible: true
  resource_group: forelook-$CI_MERGE_REQUEST_IID
  script:
    - forelook-comment --fail-on danger
