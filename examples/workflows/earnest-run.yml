# Takes an issue to a pull request when someone with write access labels it `earnest`.
name: Earnest run

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  run:
    if: github.event.label.name == 'earnest'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    concurrency: earnest-${{ github.event.issue.number }}
    permissions:
      contents: write # The branch
      issues: write # The plan
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      # Install your project's toolchain here too.
      - run: npm install --global @anthropic-ai/claude-code@2.1.358

      - id: earnest
        uses: OWNER/earnest@COMMIT # Your copy of Earnest, at a commit that you have read
        with:
          command: run
          args: |
            --sandbox=required
            --network=allowlist
            --max-cost=10
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - name: Keep work that was not delivered
        if: failure() && steps.earnest.outputs.results
        uses: actions/upload-artifact@v4
        with:
          name: earnest-${{ github.event.issue.number }}
          path: ${{ steps.earnest.outputs.results }}
          retention-days: 7
