# Shows whether a pull request's tests mean something. It needs no model and no secret, so it serves forks too.
name: Earnest verify

on: pull_request

permissions:
  contents: read

concurrency:
  group: earnest-verify-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      # Install your project's toolchain here.

      - uses: OWNER/earnest@COMMIT # Your copy of Earnest, at a commit that you have read
        with:
          command: verify
          args: |
            --sandbox=required
            --network=allowlist
