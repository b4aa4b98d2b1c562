- id: rulespool
  name: rulespool check
  description: Finds mistakes in OpenCode's permission rules, and tries the cases and claims of rulespool.jsonc.
  language: golang
  entry: rulespool check
  pass_filenames: false
  types: [] # links too
  files: (?i)(^|/)(opencode\.jsonc?|rulespool\.jsonc|\.opencode(/.*)?|\.(claude|agents)/skills(/.*)?)$
  minimum_pre_commit_version: 3.0.0 # which installs Go where there is none
