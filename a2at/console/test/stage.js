// What a test stands on: a folder, `a2at` processes in it, and a page in headless Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

/** @import { ChildProcess } from "node:child_process" */
/** @import { AddressInfo, Server } from "node:net" */
/** @import { Page } from "playwright-core" */

const { A2AT = "", CHROMIUM = "" } = process.env;
assert(A2AT && CHROMIUM, "run these tests with `cargo xtask browser`");

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-quic"] });
after(() => browser.close());

/**
 * A test in a copy of the example project. It also fails on any error in the page, which includes
 * whatever the content security policy blocks.
 * @param {string} name
 * @param {(stage: Stage, page: Page) => Promise<void>} body
 */
export function scenario(name, body) {
  test(name, async () => {
    const folder = await mkdtemp(join(tmpdir(), "a2at-console-"));
    await cp(new URL("../../project", import.meta.url), folder, { recursive: true });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(60_000);
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(String(error.stack)));
    page.on("console", (message) => {
      const isRefusal = message.location().url.includes("/api/");
      if (message.type() === "error" && !isRefusal) errors.push(message.text());
    });
    const stage = new Stage(folder);
    try {
      await body(stage, page);
    } finally {
      await page.close();
      await stage.stop("SIGKILL");
      await rm(folder, { recursive: true, force: true });
      assert.deepEqual(errors, []);
    }
  });
}

class Stage {
  /** @type {ChildProcess[]} */
  #processes = [];
  #folder;

  /** @param {string} folder */
  constructor(folder) {
    this.#folder = folder;
  }

  /**
   * @param {string} file
   * @param {object} content
   */
  write(file, content) {
    return writeFile(join(this.#folder, file), JSON.stringify(content));
  }

  /**
   * @param {string} file
   * @param {string} old
   * @param {string} replacement
   */
  async edit(file, old, replacement) {
    const text = await readFile(join(this.#folder, file), "utf8");
    assert(text.includes(old), `${file} has no ${old}`);
    await writeFile(join(this.#folder, file), text.replace(old, replacement));
  }

  /**
   * Writes `reset.json`, whose one task goes to `agent`, and that agent's `card.json`.
   * @param {Server} agent
   * @param {string} description
   */
  async writeReset(agent, description) {
    await once(agent.listen(0, "127.0.0.1").unref(), "listening");
    const { port } = /** @type {AddressInfo} */ (agent.address());
    const url = `http://127.0.0.1:${port}/`;
    const supportedInterfaces = [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    const card = { name: "Flaky", description: "", version: "1", supportedInterfaces };
    await this.write("card.json", card);
    const steps = [{ name: "reset", subtasks: [{ agent: "Flaky", description }] }];
    await this.write("reset.json", { name: "Reset", steps });
  }

  /** Has a person decide the example's proposal and approve its repair. */
  async askPeople() {
    await this.edit("policy.yaml", "cel: data.fault", "decide: ask");
    await this.edit("policy.yaml", "accept\n    values: { Access port: W-7 }", "ask");
  }

  /**
   * Serves the project, and returns the console's address.
   * @param {string[]} options
   */
  async serve(...options) {
    const command = ["serve", "--workflow", "workflow.yaml", ...PROJECT, ...options];
    return `${await this.listen(...command)}/console/`;
  }

  /**
   * Starts a server, and returns the address that it prints.
   * @param {string[]} command
   */
  async listen(...command) {
    const server = this.#spawn([...command, "--listen", "127.0.0.1:0"]);
    for await (const line of createInterface(server.stdout)) return line;
    throw new Error(`a2at ${command[0]} ended before it listened`);
  }

  /**
   * Runs a command, and returns its exit code.
   * @param {string[]} command
   */
  async run(...command) {
    const process = this.#spawn(command);
    process.stdout.resume();
    return (await once(process, "exit"))[0];
  }

  /** @param {NodeJS.Signals} signal */
  async stop(signal) {
    const running = this.#processes.filter((it) => it.exitCode === null && !it.signalCode);
    await Promise.all(running.map((it) => it.kill(signal) && once(it, "exit")));
  }

  /** @param {string[]} command */
  #spawn(command) {
    const process = spawn(A2AT, command, {
      cwd: this.#folder,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#processes.push(process);
    return process;
  }
}

export const PROJECT = ["--mock", "agents.yaml", "--policy", "policy.yaml"];

/**
 * @param {Page} page
 * @param {string} name
 */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/**
 * @param {Page} page
 * @param {string} intent
 */
export async function startRun(page, intent) {
  await page.getByLabel("Intent", { exact: true }).fill(intent);
  await press(page, "Start run");
}

/**
 * Waits until the graph shows a step in a state.
 * @param {Page} page
 * @param {string} name
 * @param {string} state
 */
export const stepIs = (page, name, state) => page.getByLabel(`${name}: ${state}`).waitFor();

/**
 * @param {Page} page
 * @param {string} status
 */
export const runIs = (page, status) =>
  page.locator(".run-header .badge", { hasText: status }).waitFor();
