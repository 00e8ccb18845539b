// Usage: driver.js URL. Each line of input is [STEP, ARGUMENT...], and gets one line in answer.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import * as steps from "./steps.js";

const executablePath = process.env.PATH.split(":").map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert(executablePath, "chromium is not on PATH");

// It may resolve no name, or its own calls for updates would turn up at the lab's origin.
const args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ baseURL: process.argv[2], viewport: steps.DESKTOP });
page.setDefaultTimeout(20000);

// Breaches of the security policy arrive as errors too. The browser also logs each answer that a
// step provokes: bad input, a wrong token, and a gateway that has stopped.
const PROVOKED = /^Failed to load resource: .*(status of 40[01]|net::ERR_(CONNECTION|EMPTY|INCOM))/;
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.stack));
page.on("console", (message) => {
  if (/error|warning/.test(message.type()) && !PROVOKED.test(message.text()))
    complaints.push(`${message.text()} at ${message.location().url}`);
});
page.on("dialog", (dialog) => {
  complaints.push(`a script opened a dialog: ${dialog.type()}`);
  dialog.accept();
});

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const answer = await steps[name](page, ...values).then((result) => ({ result }), async (error) =>
    ({ error: `${error.stack}\nThe page says:\n${await page.locator("body").innerText()}` }));
  if (complaints.length) answer.error = [...complaints.splice(0), answer.error].join("\n");
  console.log(JSON.stringify(answer));
}
await browser.close();
