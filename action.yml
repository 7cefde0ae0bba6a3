name: Earnest
description: Take an issue to a pull request, or show whether a pull request's tests mean something.

inputs:
  command:
    description: "`run` or `verify`."
    required: true
  args:
    description: More arguments for the command, one on each line.
    default: ""
  trust:
    description: "`true` runs `earnest trust` on the checkout's earnest.toml; under verify, on the base's."
    default: "false"
  issue:
    description: For run, the issue's number.
    default: ${{ github.event.issue.number }}
  label:
    description: For run, the label that must vouch for the issue. Empty asks for none.
    default: ${{ github.event.label.name }}
  token:
    description: For run, the token that reads the issue, pushes and opens the pull request.
    default: ${{ github.token }}
  base:
    description: For verify, the branch or commit that the change is meant for.
    default: ${{ github.base_ref }}
  head:
    description: For verify, the commit at which the change ends. Empty is the one checked out.
    default: ${{ github.event.pull_request.head.sha }}

outputs:
  state:
    description: How run ended, such as ready, needs_review or blocked.
    value: ${{ steps.run.outputs.state }}
  pr:
    description: The URL of the pull request, if run opened one.
    value: ${{ steps.run.outputs.pr }}
  results:
    description: A folder with run's JSON, its report and a git bundle of work that was not delivered.
    value: ${{ steps.run.outputs.results }}

# Inputs reach the scripts only as variables, never as part of their text.
runs:
  using: composite
  steps:
    - id: guard
      name: Check the event and the checkout
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        case "$COMMAND:$GITHUB_EVENT_NAME" in
          run:pull_request*) refuse "run must not take its settings from a pull request. Start it from an issue." ;;
          verify:pull_request_target) refuse "verify runs the pull request's code. Use the event pull_request." ;;
          run:* | verify:*) ;;
          *) refuse "The input command must be run or verify." ;;
        esac
        if [[ $(git rev-parse --is-shallow-repository) != false ]]; then
          refuse "Earnest needs the whole history. Use actions/checkout first, with fetch-depth: 0."
        fi
        if git config --get-regexp '^http\..*extraheader$' > /dev/null; then
          refuse "The checkout holds a token that agents and checks could read. Set persist-credentials: false."
        fi

    # Only on a machine that is thrown away afterwards: Ubuntu's AppArmor denies bubblewrap its namespaces.
    - id: sandbox
      name: Install the sandbox
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        # A job in a container is root, and has no sudo.
        as_root() { if [[ $(id -u) == 0 ]]; then "$@"; else sudo --non-interactive "$@"; fi; }
        starts() { bwrap --unshare-user --ro-bind / / true 2> /dev/null; }
        command -v bwrap > /dev/null || { as_root apt-get -q update && as_root apt-get -qy install bubblewrap; } || true
        starts || as_root sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0 || true
        starts || echo "::warning::The sandbox does not start here, so --sandbox=required will refuse to run."

    # The project's checks keep the Python that the workflow chose for them. Outside /opt/hostedtoolcache this
    # one finds its own library only through LD_LIBRARY_PATH, so each later step adds that folder last.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    # -I keeps the checkout, which may be a stranger's, off Python's path.
    - id: install
      name: Install Earnest
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        "$PYTHON" -I -m venv "$RUNNER_TEMP/earnest"
        "$RUNNER_TEMP/earnest/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - id: run
      name: Take the issue to a pull request
      if: inputs.command == 'run'
      shell: bash
      env:
        MORE_ARGUMENTS: ${{ inputs.args }}
        TRUST: ${{ inputs.trust }}
        ISSUE: ${{ inputs.issue }}
        LABEL: ${{ inputs.label }}
        GITHUB_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        bin=$RUNNER_TEMP/earnest/bin
        if [[ ! $ISSUE =~ ^[0-9]+$ ]]; then echo "::error::The input issue must be a number."; exit 2; fi
        if [[ $TRUST == true ]]; then "$bin/earnest" trust; fi
        args=("$ISSUE" --json)
        if [[ $LABEL ]]; then args+=("--require-label=$LABEL"); fi
        while read -r arg; do if [[ $arg ]]; then args+=("$arg"); fi; done <<< "$MORE_ARGUMENTS"
        results=$(mktemp -d "$RUNNER_TEMP/earnest-results.XXXXXX")
        echo "results=$results" >> "$GITHUB_OUTPUT"

        # Git gets the token from the environment, which agents and checks are not given. No file holds it.
        add_helper() {
          local n=${GIT_CONFIG_COUNT:-0}
          export "GIT_CONFIG_KEY_$n=credential.$GITHUB_SERVER_URL.helper" "GIT_CONFIG_VALUE_$n=$1"
          export GIT_CONFIG_COUNT=$((n + 1))
        }
        add_helper ""  # Drops the machine's own helpers, which might store the token.
        add_helper "!f() { echo username=x-access-token; echo password=\$GITHUB_TOKEN; }; f"

        # The log quotes issues and models, whose lines must not be taken for workflow commands.
        pause=$("$bin/python" -I -c 'import secrets; print(secrets.token_hex())')
        echo "::stop-commands::$pause"
        status=0
        { "$bin/earnest" run "${args[@]}" > "$results/run.json"; } 2>&1 || status=$?
        echo "::$pause::"
        if [[ ! -s $results/run.json ]]; then exit "$status"; fi

        field() {
          "$bin/python" -I -c 'import json, sys; print(json.load(sys.stdin)["issues"][0].get(sys.argv[1]) or "")' \
            "$1" < "$results/run.json"
        }
        report=$(field report) pr=$(field pr) branch=$(field branch)
        printf 'state=%s\npr=%s\n' "$(field state)" "$pr" >> "$GITHUB_OUTPUT"
        if [[ $report ]]; then tee "$results/report.md" < "$report" >> "$GITHUB_STEP_SUMMARY"; fi
        if [[ $branch && ! $pr && $(git rev-list -n 1 --ignore-missing "$branch" --not --remotes) ]]; then
          git bundle create --quiet "$results/work.bundle" "$branch" --not --remotes
        fi
        exit "$status"

    - id: verify
      name: Verify the change
      if: inputs.command == 'verify'
      shell: bash
      env:
        MORE_ARGUMENTS: ${{ inputs.args }}
        TRUST: ${{ inputs.trust }}
        BASE_REF: ${{ inputs.base }}
        HEAD_REF: ${{ inputs.head }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        bin=$RUNNER_TEMP/earnest/bin
        commit() { git rev-parse --quiet --verify --end-of-options "$1^{commit}"; }
        missing() { echo "::error::The input $1 names nothing in the checkout."; exit 2; }
        head=$(commit "${HEAD_REF:-HEAD}") || missing head
        base=$(commit "refs/remotes/origin/$BASE_REF" || commit "$BASE_REF") || missing base
        args=(--base "$base" --head "$head" --format markdown)
        while read -r arg; do if [[ $arg ]]; then args+=("$arg"); fi; done <<< "$MORE_ARGUMENTS"

        # Earnest takes what the machine allows from the checkout, so that must not be the pull request.
        before=$(git symbolic-ref --quiet --short HEAD || commit HEAD)
        git checkout --quiet --detach "$base"
        trap 'git -c core.hooksPath=/dev/null -c core.fsmonitor=false checkout --quiet "$before"' EXIT
        if [[ $TRUST == true ]]; then "$bin/earnest" trust; fi

        pause=$("$bin/python" -I -c 'import secrets; print(secrets.token_hex())')
        echo "::stop-commands::$pause"
        status=0
        { "$bin/earnest" verify "${args[@]}" | tee -a "$GITHUB_STEP_SUMMARY"; } 2>&1 || status=$?
        echo "::$pause::"
        exit "$status"
