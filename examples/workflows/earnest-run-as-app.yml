# Like earnest-run.yml, as a GitHub App: its pull requests start your CI, and may change workflows.
name: Earnest run as an app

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
      contents: read # The app needs write on contents, issues and pull requests
    env:
      EARNEST_ARGUMENTS: |
        --sandbox=required
        --network=allowlist
        --max-cost=10
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      # Install your project's toolchain here too.
      - run: npm install --global @anthropic-ai/claude-code@2.1.358

      - id: token
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.EARNEST_APP_ID }}
          private-key: ${{ secrets.EARNEST_APP_KEY }}

      - id: earnest
        uses: OWNER/earnest@COMMIT # Your copy of Earnest, at a commit that you have read
        continue-on-error: true
        with:
          command: run
          token: ${{ steps.token.outputs.token }}
          args: ${{ env.EARNEST_ARGUMENTS }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # An app's token lasts an hour. With a new one, Earnest goes on from the step that failed.
      # Any other ending is only reported again, and no finished step is paid for twice.
      - id: new-token
        if: steps.earnest.outcome == 'failure'
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.EARNEST_APP_ID }}
          private-key: ${{ secrets.EARNEST_APP_KEY }}

      - id: again
        if: steps.earnest.outcome == 'failure'
        uses: OWNER/earnest@COMMIT
        with:
          command: run
          token: ${{ steps.new-token.outputs.token }}
          args: ${{ env.EARNEST_ARGUMENTS }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - name: Keep work that was not delivered
        if: failure() && steps.again.outputs.results
        uses: actions/upload-artifact@v4
        with:
          name: earnest-${{ github.event.issue.number }}
          path: ${{ steps.again.outputs.results }}
          retention-days: 7
