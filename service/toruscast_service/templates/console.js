"use strict";
// Every page is rendered by the service. This keeps it fresh, and sends its writes to the API.

const RETRY_SECONDS = 3;
const PATIENCE_SECONDS = 20;
const KEPT_ATTRIBUTES = ["open", "aria-busy"];
const main = document.getElementById("_main");

// From the origin, since `fetch` refuses an address that has a user name in it.
const address = (path) => new URL(path, location.origin);
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

/** Make `old` look like `fresh`. Nodes are kept, and with them focus, scroll and typed text. */
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy(old.childNodes, kind);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(kind(node))?.shift();
    if (kept) morph(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, place) => {
    if (old.childNodes[place] !== node) old.insertBefore(node, old.childNodes[place] ?? null);
  });
}

function update(old, fresh) {
  const focused = document.activeElement;
  morph(old, fresh);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

let timer, latestRefresh;

async function refresh() {
  clearTimeout(timer);
  const mine = (latestRefresh = Symbol());
  let response, fresh;
  try {
    response = await fetch(address(location.pathname + location.search), {
      headers: { Accept: "text/html" },
      signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000),
    });
    fresh = parsed(await response.text());
  } catch {
    // Told below, as is an answer that is none of our pages.
  }
  if (mine !== latestRefresh) return;
  if (main.dataset.problem && response?.ok) return location.reload();
  const content = fresh?.getElementById("_main");
  if (content && (response.ok || main.dataset.problem)) {
    update(main, content);
    morph(document.getElementById("_as-of"), fresh.getElementById("_as-of"));
    document.title = fresh.title;
    for (const image of document.images) if (image.complete && !image.naturalWidth) image.src += "";
    showOutage("");
    refreshIn(main.dataset.refresh);
  } else {
    const why = content?.querySelector("[data-detail]").textContent ?? "Cannot reach the service.";
    const asOf = document.querySelector("#_as-of time").textContent;
    showOutage(`Not up to date. ${why} This page is as of ${asOf}, and keeps trying by itself.`);
    refreshIn(RETRY_SECONDS);
  }
}

function refreshIn(seconds) {
  if (Number(seconds)) timer = setTimeout(refresh, seconds * 1000);
}

function showOutage(text) {
  const banner = document.getElementById("_outage");
  if (banner.textContent !== text) banner.textContent = text;
}

refreshIn(main.dataset.refresh);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && Number(main.dataset.refresh)) refresh();
});

// A form that only asks a question is answered in place.
function ask(form) {
  const url = new URL(document.URL);
  url.search = new URLSearchParams(new FormData(form));
  history.replaceState(null, "", url);
  refresh();
}

main.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-asks]")) return;
  event.preventDefault();
  ask(event.target);
});

let typing;
main.addEventListener("input", ({ target }) => {
  if (!target.matches("[type=search]")) return;
  clearTimeout(typing);
  typing = setTimeout(ask, 200, target.form);
});

let writeKey = null;

function askForKey(reason) {
  const dialog = document.getElementById("_key");
  const field = dialog.querySelector("input");
  dialog.querySelector("[data-reason]").textContent = reason;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => {
      [writeKey, field.value] = [dialog.returnValue ? field.value.trim() : null, ""];
      if (writeKey) resolve();
      else reject(new Error("Nothing was done, since this needs a write key."));
    };
  });
}

/** Call the API as a writer. A refusal is thrown, in the API's own words. */
async function write(method, path, body, headers = {}) {
  if (!writeKey && "readOnly" in main.dataset) {
    await askForKey("You are signed in with a key that may only read.");
  }
  const response = await fetch(address(path), {
    method,
    body,
    headers: writeKey ? { ...headers, Authorization: `Bearer ${writeKey}` } : headers,
    // Else a wrong key would bring up the browser's own sign-in.
    credentials: writeKey ? "omit" : "same-origin",
  }).catch(() => {
    throw new Error("Cannot reach the service, so it is not known whether this was done.");
  });
  if (response.ok) return response;
  if (writeKey && [401, 403].includes(response.status)) {
    await askForKey("That key is unknown, or may only read.");
    return write(method, path, body, headers);
  }
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The service answered with HTTP ${response.status}.`;
  throw Object.assign(new Error(detail), { status: response.status });
}

let fading;
function tell(text, { failed = false } = {}) {
  const outcome = document.getElementById("_outcome");
  outcome.textContent = text;
  outcome.className = failed ? "failed" : "";
  outcome.onclick = () => tell("");
  clearTimeout(fading);
  if (text) fading = setTimeout(tell, failed ? 30000 : 6000, "");
}

/** Do what a button stands for, once at a time, and tell how it went. */
async function act(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    tell(await work());
  } catch (error) {
    tell(error.message, { failed: true });
  } finally {
    button.ariaBusy = null;
  }
}

main.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-method]");
  if (!button) return;
  const { method, path, body, question, done, then } = button.dataset;
  if (question && !confirm(question)) return;
  act(button, async () => {
    await write(method, path, body, body && { "Content-Type": "application/json" });
    if (then) location.assign(then);
    else await refresh();
    return done;
  });
});

main.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-appends]")) return;
  event.preventDefault();
  act(event.submitter, async () => {
    const response = await write("POST", form.getAttribute("action"), new FormData(form));
    const { added, changed, unchanged } = await response.json();
    form.reset();
    await refresh();
    return `Rows added: ${added}. Changed: ${changed}. Already known: ${unchanged}.`;
  });
});

// A link to /#name means that station, even if its row is on another page.
const linked = location.hash.match(/^#([A-Za-z0-9][\w.-]*)$/)?.[1];
if (linked && "paged" in main.dataset && !document.getElementById(linked)) {
  location.replace(`/stations/${linked}`);
}
