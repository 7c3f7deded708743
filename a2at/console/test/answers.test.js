import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PROJECT, press, runIs, scenario, startRun, stepIs } from "./stage.js";

const MARKUP = `<img src=x onerror="alert(1)"><b>复位</b>`;

scenario("a proposal is rejected, and another aborted", async (stage, page) => {
  await stage.askPeople();
  await stage.edit("agents.yaml", "name: Access port", `name: '${MARKUP}'`);
  await page.goto(await stage.serve());
  await startRun(page, "Rejected");
  await page.getByLabel(MARKUP).waitFor();
  await page.getByLabel("Comment or reason").fill("No such port");
  await press(page, "Reject");
  await page.locator(".step").getByText("No such port").first().waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);

  await page.getByRole("link", { name: "Runs" }).click();
  await startRun(page, "Aborted");
  await page.getByLabel("Comment or reason").fill("Wrong city");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Abort");
  await stepIs(page, "diagnose_west", "Failed");
  await runIs(page, "Failed");
  await page.locator(".step").getByText("Wrong city").first().waitFor();
});

scenario("a resumed send is repeated only on a person's word", async (stage, page) => {
  /** @type {string[]} */
  const sent = [];
  const agent = createServer(async (request) => {
    const { params } = /** @type {{ params: { message?: { messageId: string } } }} */ (
      await json(request)
    );
    const isFirst = params.message && sent.push(params.message.messageId) === 1;
    if (isFirst) agent.emit("holding");
    else request.socket.destroy();
  });
  await stage.writeReset(agent, MARKUP);
  const running = stage.run("run", "reset.json", "--agents", "card.json", "--run-id", "r");
  await Promise.race([running, once(agent, "holding")]);
  await stage.stop("SIGKILL");

  await page.goto(`${await stage.listen("console")}#/run?id=r`);
  await runIs(page, "Interrupted");
  await press(page, "Resume");
  const question = (/** @type {number} */ id) => page.locator(`.question[data-item="${id} r"]`);
  await question(1).getByText("The message", { exact: true }).click();
  await question(1).locator(".content").getByText(MARKUP, { exact: true }).waitFor();

  page.once("dialog", (dialog) => dialog.dismiss());
  await press(page, "Send again");
  await press(page, "Look again");
  await question(2).waitFor();
  assert.equal(sent.length, 1);

  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Send again");
  await question(3).waitFor();
  assert.deepEqual(sent, [sent[0], sent[0]]);

  await page.getByLabel("why it failed").fill("The card is gone");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Fail");
  await page.locator(".failure", { hasText: "The card is gone" }).waitFor();
  assert.equal(sent.length, 2);
});

scenario("a service answers a proposal that the command line left", async (stage, page) => {
  await stage.askPeople();
  assert.equal(await stage.run("run", "workflow.yaml", ...PROJECT, "--run-id", "r"), 3);
  await page.goto(`${await stage.serve()}#/run?id=r`);
  await page.getByLabel("Access port").fill("W-7");
  await press(page, "Accept");
  await stepIs(page, "diagnose_west", "Succeeded");
});

scenario("an API key signs in", async (stage, page) => {
  await stage.write("tokens.json", { alice: "a".repeat(32) });
  await stage.write("keys.json", { bob: "b".repeat(32) });
  await page.goto(await stage.serve("--bearer-tokens", "tokens.json", "--api-keys", "keys.json"));
  await page.getByLabel("Credential").fill("b".repeat(32));
  await page.keyboard.press("Enter");
  await page.getByText("That was not accepted").waitFor();
  await page.getByLabel("Kind").selectOption("API key");
  await page.getByLabel("Credential").fill("b".repeat(32));
  await page.keyboard.press("Enter");
  await page.locator(".visitor").getByText("bob").waitFor();
});
