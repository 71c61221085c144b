// Drives the pages that the test `the_page_works_in_a_browser` writes to $PAGES, and leaves screenshots there.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const pages = process.env.PAGES ?? assert.fail("run scripts/check-page");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(() => browser.close());

/**
 * Runs `check` on a page, which must log no error and load nothing but itself.
 * @param {string} title
 * @param {string} name
 * @param {(page: import("playwright-core").Page) => Promise<void>} check
 */
function onPage(title, name, check) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1300, height: 1000 } });
    const url = pathToFileURL(join(pages, `${name}.html`)).href;
    /** @type {string[]} */
    const surprises = [];
    page.on("pageerror", (error) => surprises.push(error.message));
    page.on("console", (message) => surprises.push(message.text()));
    page.on("request", (request) => request.url() === url || surprises.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(surprises, []);
    await page.close();
  });
}

/** @param {import("playwright-core").Page} page */
const selected = (page) => page.locator("article[aria-current] h3").innerText();

onPage("the summary comes first, and the tree lists every object", "pull-request", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^1 data loss/);
  assert.match(await page.locator(".alert").first().innerText(), /PVC shop\/data \(50Gi\) will be deleted/);
  assert.equal(await page.locator("nav a").count(), 8);
  await page.locator("nav a", { hasText: "till-db" }).click();
  assert.match(await selected(page), /Secret shop\/till-db/);
});

onPage("the filter narrows the tree and the objects, and keys move within it", "pull-request", async (page) => {
  for (const key of "jjk") await page.keyboard.press(key);
  assert.match(await selected(page), /ConfigMap/);
  await page.keyboard.type("/strict-sni\nj");
  assert.equal(await page.locator("nav a:visible").count(), 1);
  assert.equal(await page.locator("section:visible").count(), 1);
  assert.match(await selected(page), /Deployment/);
  await page.locator("#filter").fill("no such thing");
  assert.ok(await page.locator("#nothing").isVisible());
});

onPage("the split view puts old beside new, with the words that differ marked", "pull-request", async (page) => {
  const row = page.locator("tr", { hasText: "setting9: 90" });
  assert.deepEqual(await row.locator("mark").allInnerTexts(), ["90"]);
  await page.keyboard.press("s");
  assert.deepEqual(await row.locator("mark").allInnerTexts(), ["60", "90"]);
  assert.deepEqual(await row.locator(".number").allInnerTexts(), ["12", "12"]);
  assert.deepEqual(await page.locator("tr", { hasText: "till:2.3.1" }).locator("mark").allInnerTexts(), ["0", "1"]);
});

onPage("context expands by button and by key", "pull-request", async (page) => {
  await page.getByRole("button", { name: "Show 8 unchanged lines" }).first().click();
  assert.equal(await page.getByText("setting2:").count(), 1);
  assert.equal(await page.getByText("setting20").count(), 0);
  await page.keyboard.type("je");
  assert.equal(await page.getByText("setting20").count(), 1);
});

onPage("the colours follow the system and the button", "pull-request", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.screenshot({ path: join(pages, "light.png") });
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.locator("#layout").click();
  await page.screenshot({ path: join(pages, "dark.png") });
  await page.locator("#theme").click();
  assert.equal(await background(), light);
});

onPage("text from the repository stays text", "hostile", async (page) => {
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.title(), /^forelook/);
  assert.match(await page.locator("h3").innerText(), /<\/script><\/details><img src=x.*\{\{style\}\}.*\\u\{202e\}/);
});

onPage("a large report draws objects as they come into view", "huge", async (page) => {
  const last = page.locator("article").last();
  assert.equal(await last.locator("tr").count(), 0);
  await last.scrollIntoViewIfNeeded();
  await last.locator("tr").first().waitFor();
});
