#!/usr/bin/env bash
# The one step of action.yml, which names its variables. It must suit bash 3, which macOS has.
#
# The checkout may come from a stranger. Nothing in it is run, and npm never sees it.
set -euo pipefail

fail() {
  echo "::error title=RuleSpool::$1"
  exit 2
}

# install sets $rulespool to the binary of the release that this action belongs to.
install() {
  local version
  cp "$GITHUB_ACTION_PATH/npm/package.json" "$scratch/action.json"
  cd "$scratch"
  version=$(node -p 'require("./action.json").version') || fail "this action needs Node.js and npm"
  npm install --prefix . --include=optional --ignore-scripts --no-audit --no-fund --loglevel=error "rulespool@$version" ||
    fail "npm cannot install rulespool@$version; the action must be used at the tag or commit of a release"
  rulespool=$(echo "$scratch"/node_modules/@rulespool/*/rulespool*)
  [ -f "$rulespool" ] || fail "npm installed no binary of rulespool for this runner"
  cd "$OLDPWD"
}

# configure_git turns hooks off, as an earlier step may have pointed them into the checkout,
# and gives the token to this server alone, in place of any that the checkout kept.
configure_git() {
  local header=http.$GITHUB_SERVER_URL/.extraheader
  export GIT_TERMINAL_PROMPT=0 GIT_LITERAL_PATHSPECS=1 GIT_CONFIG_COUNT=${GIT_CONFIG_COUNT:-0}
  configure core.hooksPath /dev/null
  configure core.fsmonitor false
  configure safe.directory "$GITHUB_WORKSPACE" # in a container it has another owner
  if [ -n "$INPUT_TOKEN" ]; then
    configure "$header" ""
    configure "$header" "Authorization: Basic $(printf 'x-access-token:%s' "$INPUT_TOKEN" | base64 | tr -d '\r\n')"
    configure "url.$GITHUB_SERVER_URL/.insteadOf" "git@${GITHUB_SERVER_URL#*://}:"
  fi
}

configure() {
  export "GIT_CONFIG_KEY_$GIT_CONFIG_COUNT=$1" "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=$2"
  GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
}

is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
fetch() { git fetch --quiet --no-tags --no-recurse-submodules "$@"; }

# fetch_commit gets one commit, and leaves a whole clone whole.
fetch_commit() {
  if git cat-file -e "$1^{commit}" 2>/dev/null; then
    return
  elif is_shallow; then
    fetch --depth=1 -- origin "$1"
  else
    fetch -- origin "$1"
  fi
}

# since_commit makes a commit itself the base. -base-ref takes the merge base, which needs
# history, and after a forced push would hide what was taken back. With MERGE_HEAD, they are the same.
since_commit() {
  base=$1
  fetch_commit "$base" || fail "cannot fetch the base, $base"
  if ! git rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
    merge_head=$(git rev-parse --absolute-git-dir)/MERGE_HEAD
    echo "$base" >"$merge_head"
  fi
}

# since_fork makes the base the commit at which HEAD left a ref of origin.
since_fork() {
  if is_shallow; then
    fetch --unshallow -- origin "$(git rev-parse HEAD)" || fail "cannot fetch the history of the checkout"
  fi
  fetch -- origin "$1" || fail "cannot fetch the base branch"
  base=$(git merge-base FETCH_HEAD HEAD) || fail "the checkout has no commit in common with the base branch"
}

# parent prints a parent of HEAD, even one that a shallow clone hides.
parent() { git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | sed -n "$1p"; }

# choose_base sets $base, unless the event is no change. Then the whole checkout is checked.
choose_base() {
  if [ -n "$PULL_HEAD" ] && [ "$(parent 2)" = "$PULL_HEAD" ]; then
    since_commit "$(parent 1)" # GitHub's trial merge, whose base may be newer than the event's
  elif [ -n "$PULL_HEAD" ]; then
    since_fork "$PULL_BASE"
    git merge-base --is-ancestor "$PULL_HEAD" HEAD 2>/dev/null ||
      fail "the checkout does not hold the pull request; run on pull_request, or give actions/checkout its ref"
  elif [ -n "$QUEUE_BASE" ]; then
    since_commit "$QUEUE_BASE"
  elif [ "$GITHUB_EVENT_NAME" != push ] || [ -z "$PUSH_BEFORE" ]; then
    return
  elif [[ $PUSH_BEFORE == *[!0]* ]]; then
    since_commit "$PUSH_BEFORE"
  elif [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then # a new branch or tag
    since_fork "refs/heads/$DEFAULT_BRANCH"
  fi
}

# fetch_submodules checks out those of this repository, each with the commit that it has in the
# base, $1. It goes on after a failure, as the check knows whether that submodule matters.
fetch_submodules() {
  local entry folder before
  git ls-tree -r -d -z HEAD | while IFS= read -r -d '' entry; do
    [[ $entry == 160000\ * ]] || continue
    folder=./${entry#*$'\t'}
    if ! git submodule --quiet update --init --checkout --depth=1 -- "$folder" </dev/null || [ ! -e "$folder/.git" ]; then
      echo "::warning title=RuleSpool::a submodule cannot be checked out"
      continue
    fi
    before=
    [ -z "$1" ] || before=$(git rev-parse --quiet --verify "$1:$folder") || true
    (
      cd "$folder"
      [ -z "$before" ] || fetch_commit "$before" </dev/null || before=
      fetch_submodules "$before"
    )
  done
}

[[ $INPUT_SUBMODULES =~ ^(true|false)$ ]] || fail "submodules must be true or false"
base='' merge_head=''
scratch=$(mktemp -d "$RUNNER_TEMP/rulespool.XXXXXX")
trap 'rm -rf "$scratch" ${merge_head:+"$merge_head"}' EXIT
install
configure_git

top=$(git -C "$INPUT_DIRECTORY" rev-parse --show-toplevel) ||
  fail "the directory is not in a git repository; run actions/checkout first"
cd "$top"
choose_base
[ "$INPUT_SUBMODULES" = false ] || fetch_submodules "$base"
cd "$GITHUB_WORKSPACE"

flags=(-format=github ${base:+"-base-ref=$base"})
while read -r flag; do
  flag=${flag%$'\r'}
  [ -z "$flag" ] || flags+=("$flag")
done <<<"$INPUT_ARGS"
"$rulespool" check "${flags[@]}" -- "$INPUT_DIRECTORY"
