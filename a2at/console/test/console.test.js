import assert from "node:assert/strict";
import { createServer } from "node:http";
import { PROJECT, press, runIs, scenario, startRun, stepIs } from "./stage.js";

const HEALTHY = "The network is healthy";
const MARKUP = `<img src=x onerror="alert(1)"><b>线路已恢复</b><script>alert(2)</script>`;

scenario("the example is watched, answered and reloaded to its end", async (stage, page) => {
  await stage.askPeople();
  await stage.edit("agents.yaml", "The line is up on its protection path", `'${MARKUP}'`);
  const address = await stage.serve();
  await page.goto(address);
  await startRun(page, `专线中断 ${MARKUP}`);

  await stepIs(page, "diagnose_east", "Succeeded");
  await stepIs(page, "diagnose_west", "Needs an answer");
  await stepIs(page, "merge", "Not started");
  await page.getByLabel("Access port").fill("西-7");
  await press(page, "Accept");
  await stepIs(page, "diagnose_west", "Succeeded");
  await page.getByRole("region", { name: "Approval in merge" }).waitFor();
  await runIs(page, "Needs an answer");

  const events = page.locator(".events summary");
  await press(page, "Events");
  const beforeReload = await events.allTextContents();
  await page.reload();
  await stepIs(page, "merge", "Succeeded");
  await press(page, "Events");
  assert.deepEqual((await events.allTextContents()).slice(0, beforeReload.length), beforeReload);

  // The page lets go of its stream whenever it is hidden or shown, and must pick it up again.
  const seen = String(await events.count());
  const resumed = page.waitForRequest(/events/);
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  assert.equal(await (await resumed).headerValue("last-event-id"), seen);

  await page.getByLabel("Reason (optional)").fill("Approved by the NOC");
  await press(page, "Allow");
  await runIs(page, "Succeeded");
  const id = new URLSearchParams(page.url().split("?")[1]).get("id");
  const stored = await (await fetch(`${address}api/runs/${id}/events`)).text();
  const numbers = [...stored.matchAll(/^id: (\d+)$/gm)].map(([, number]) => number);
  assert(numbers.length > beforeReload.length && beforeReload.length > 10);
  assert.deepEqual(await page.locator(".events .seq").allTextContents(), numbers);

  await press(page, "Graph");
  await page.getByLabel("repair: Succeeded").click();
  const details = page.getByRole("region", { name: "Step repair" });
  await details.getByText(MARKUP, { exact: true }).first().waitFor();
  await details.getByText("Approved by the NOC").waitFor();
  assert.equal(await page.locator("main img, main b, main script").count(), 0);
  assert.equal(await page.locator('.label[data-state="denied"]').textContent(), HEALTHY);

  await page.keyboard.press("ArrowUp");
  await page.getByRole("region", { name: "Step merge" }).waitFor();
  await press(page, "Timeline");
  const [east, west] = await Promise.all(
    [0, 1].map((at) => page.locator(".bar").nth(at).boundingBox()),
  );
  assert(east && west && west.x < east.x + east.width, "the diagnoses overlap");
  await page.locator(".lane", { hasText: "diagnose_west" }).click();
  await page
    .getByRole("region", { name: "Step diagnose_west" })
    .getByText("西-7")
    .first()
    .waitFor();
});

scenario("a failure is explained, retried and cancelled", async (stage, page) => {
  const failsOnce = "rules: [{ times: 1, steps: [{ fail: No spare fibre }] }]";
  await stage.edit("agents.yaml", "skills: [reroute]", `skills: [reroute]\n    ${failsOnce}`);
  await stage.edit("agents.yaml", "delay: 500ms", "artifact: Half way\n      - hold: forever");
  await stage.edit("agents.yaml", "fault: false,", "fault: false, port: 9007199254740993,");
  await page.goto(await stage.serve());
  await startRun(page, "Line 42 is down");
  await page.locator(".failure", { hasText: "No spare fibre" }).waitFor();

  await press(page, "Retry from the failed step");
  await stepIs(page, "repair", "Running");
  await page.reload();
  await page.getByRole("region", { name: "Step repair" }).getByText("Half way").waitFor();
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Cancel run");
  await stepIs(page, "repair", "Cancelled");
  await page.getByLabel("diagnose_east: Succeeded").click();
  await page.locator(".step").getByText("9007199254740993").first().waitFor();

  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByRole("link", { name: "Failed" }).click();
  await page.getByText("No run matches").waitFor();
  await page.getByRole("link", { name: "Cancelled" }).click();
  await page.getByRole("row", { name: "Line 42 is down" }).waitFor();
  // An open stream must not hold up the server's stopping.
  await page.getByRole("link", { name: "Line 42 is down" }).click();
  await runIs(page, "Cancelled");
  await stage.stop("SIGTERM");
  await page.getByRole("alert").getByText("The server").waitFor();
});

scenario("a stored run goes on from the inbox, without a service", async (stage, page) => {
  await stage.askPeople();
  assert.equal(await stage.run("run", "workflow.yaml", ...PROJECT, "--intent", "Stored"), 3);
  await page.goto(`${await stage.listen("console")}#/inbox`);
  await page.getByLabel("Access port").fill("W-7");
  await page.keyboard.press("Enter");
  assert(await page.getByLabel("Access port").isEnabled(), "Enter consents to nothing");
  await press(page, "Accept");
  await press(page, "Deny");
  await page.getByText("Nothing waits for you").waitFor();

  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByRole("link", { name: "Stored" }).click();
  await runIs(page, "Succeeded");
  await stepIs(page, "repair", "Not reached");
  await page.getByRole("link", { name: "Agents" }).click();
  const west = page.getByRole("article", { name: "West Agent" });
  for (const text of ["Answers", "diagnose", "Negotiation-T"])
    await west.getByText(text).first().waitFor();
});

scenario("a send in doubt is settled, and its agent shown as silent", async (stage, page) => {
  const hangingUp = createServer((request) =>
    request.resume().on("end", () => request.socket.destroy()),
  );
  await stage.writeReset(hangingUp, "Reset the card");
  assert.equal(await stage.run("run", "reset.json", "--agents", "card.json"), 3);

  await page.goto(`${await stage.listen("console")}#/agents`);
  await page.getByRole("article", { name: "Flaky" }).getByText("Does not answer").waitFor();
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("region", { name: "Send in doubt" }).getByRole("link").click();
  await runIs(page, "Needs an answer");
  await page.getByLabel("Output").fill("It was reset");
  await press(page, "Mark as done");
  await runIs(page, "Succeeded");
  await page.locator(".step").getByText("It was reset").waitFor();
});

scenario("callers sign in and see their own runs", async (stage, page) => {
  const tokens = { alice: "a".repeat(32), bob: "b".repeat(32) };
  await stage.write("tokens.json", tokens);
  await page.goto(await stage.serve("--bearer-tokens", "tokens.json"));
  const signIn = async (/** @type {string} */ token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await signIn("wrong");
  await page.getByText("That was not accepted").waitFor();
  await signIn(tokens.alice);
  await startRun(page, "Alice's line");
  await runIs(page, "Succeeded");

  await press(page, "Sign out");
  await signIn(tokens.bob);
  await page.getByRole("alert").getByText("there is no run").waitFor();
  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByText("No run has started yet").waitFor();
});

scenario("a service without a workflow shows its remotes", async (stage, page) => {
  const east = await stage.listen("mock", "agents.yaml");
  await page.goto(`${await stage.listen("serve", "--remote", `east=${east}`)}/console#/agents`);
  await page.getByRole("article", { name: "East Agent" }).getByText("Answers").waitFor();
});

scenario("any of 500 steps is found, in either theme", async (stage, page) => {
  const steps = Array.from({ length: 500 }, (_, at) => ({
    name: `site_${at}`,
    subtasks: [{ agent: "East Agent", description: "检查站点" }],
    next: at < 490 ? [{ step: `site_${at + 10}` }] : [],
  }));
  await stage.write("workflow.yaml", { name: "Survey", steps });
  await stage.write("agents.yaml", {
    agents: [{ name: "East Agent", steps: [{ artifact: "OK" }] }],
  });
  await stage.write("policy.yaml", { tasks: [{ text: "{{ instruction }}" }] });
  await page.goto(await stage.serve());
  await startRun(page, "All sites");
  await runIs(page, "Succeeded");

  await page.getByLabel("Find a step").fill("site_257");
  await page.getByRole("region", { name: "Step site_257" }).waitFor();
  const node = await page.getByLabel("site_257: Succeeded").boundingBox();
  assert(node && node.width > 200 && node.x > 0 && node.x < 900 && node.y > 0 && node.y < 800);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByLabel("Theme").selectOption("dark");
  assert.notEqual(await background(), light);
});

scenario("the timeline shows the latest 2,000 tasks, and says so", async (stage, page) => {
  await page.goto(await stage.serve());
  const drawn = (/** @type {number} */ count) =>
    page.evaluate(async (length) => {
      const { Timeline } = await import(new URL("timeline.js", location.href).href);
      const steps = Array.from({ length }, (_, at) => ({
        name: `site_${at}`,
        tasks: [{ agent: "A", status: "running", startedAt: new Date(at).toISOString() }],
      }));
      const timeline = new Timeline(() => {});
      timeline.update({ status: "running", startedAt: new Date(0).toISOString() }, steps);
      const names = timeline.element.querySelectorAll(".lane strong");
      return [
        timeline.element.querySelector("span").textContent,
        names.length,
        names[0].textContent,
      ];
    }, count);
  assert.deepEqual(await drawn(2000), ["Task", 2000, "site_0"]);
  assert.deepEqual(await drawn(2001), ["The latest 2000 tasks", 2000, "site_1"]);
});
