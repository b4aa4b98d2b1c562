#!/usr/bin/env node
// Runs the binary for this platform, which the package manager chose among the optional dependencies.
"use strict";
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { optionalDependencies = {} } = require("./package.json");

const windows = process.platform === "win32";

function fail(message) {
  console.error(`rulespool: ${message}`);
  process.exit(2); // no answer; 1 would mean findings
}

function findBinary() {
  const name = `@rulespool/${process.platform}-${process.arch}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no binary for ${process.platform} on ${process.arch}; build one with
  go install github.com/rulespool/rulespool/cmd/rulespool@latest`);
  }
  try {
    return require.resolve(`${name}/rulespool${windows ? ".exe" : ""}`);
  } catch {
    fail(`the package ${name}, which holds the binary, is not installed.
  Optional dependencies were left out, or node_modules or the lock file comes from another platform.
  Install again here, with: npm install --include=optional`);
  }
}

// A terminal sends Ctrl-C to the binary too, and a second signal would stop it in the middle of a write.
function reachesBinary(signal) {
  return windows || (signal === "SIGINT" && [0, 1, 2].some(isatty));
}

const binary = findBinary();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => reachesBinary(signal) || child.kill(signal));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.code}`));
child.on("exit", (status, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(status ?? 128 + constants.signals[signal]); // Node ignores some signals, such as SIGPIPE
});
