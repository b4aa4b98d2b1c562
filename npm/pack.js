// Packs the binaries that goreleaser left in dist/ as npm packages, in dist/npm/.
// With --publish it also publishes those that the registry does not have yet.
//
// The package.json beside this file is private because it lacks the platforms, which are added here.
"use strict";
const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

process.chdir(path.join(__dirname, ".."));
const { private: _, ...launcher } = require("./package.json");
const { version, license, repository } = launcher;
const publish = process.argv.includes("--publish");

const built = require("../dist/metadata.json").version;
if (built !== version) {
  console.error(`dist/ holds version ${built}, but npm/package.json says ${version}`);
  process.exit(1);
}

function npm(...args) {
  return execFileSync("npm", args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();
}

function isPublished(name) {
  return spawnSync("npm", ["view", `${name}@${version}`, "version"], { encoding: "utf8" }).stdout.trim() === version;
}

function deliver(manifest, files) {
  const folder = `./dist/npm/${manifest.name}`;
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/package.json`, JSON.stringify(manifest, null, 2) + "\n");
  for (const file of [...files, "LICENSE"]) {
    fs.copyFileSync(file, path.join(folder, path.basename(file)));
  }
  const tarball = "./dist/npm/" + npm("pack", folder, "--pack-destination=dist/npm", "--loglevel=warn");
  console.log(tarball);
  if (publish && !isPublished(manifest.name)) {
    const tag = version.includes("-") ? "next" : "latest";
    console.log(npm("publish", tarball, "--access=public", `--tag=${tag}`, "--loglevel=warn"));
  }
}

const optionalDependencies = {};
for (const binary of require("../dist/artifacts.json").filter((artifact) => artifact.type === "Binary")) {
  const os = binary.goos === "windows" ? "win32" : binary.goos;
  const cpu = binary.goarch === "amd64" ? "x64" : binary.goarch;
  const name = `@rulespool/${os}-${cpu}`;
  const description = `The rulespool binary for ${os} on ${cpu}`;
  // Yarn would keep the package zipped, where nothing can run.
  const manifest = { name, version, description, license, repository, os: [os], cpu: [cpu], preferUnplugged: true };
  deliver(manifest, [binary.path, "NOTICES"]);
  optionalDependencies[name] = version;
}
// Last, so that nobody can install it before its binaries.
deliver({ ...launcher, optionalDependencies }, ["npm/rulespool.js", "README.md"]);
