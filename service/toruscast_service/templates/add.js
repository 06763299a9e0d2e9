"use strict";
// Show what the service reads in the chosen files, and then store them through the API.

const [observations, runs, settings] = ["_observations", "_runs", "_settings"].map((id) =>
  document.getElementById(id),
);
const previews = new Map();
const hasFiles = (form) => form.elements.file.files.length > 0;
const readingIn = (form) => form.querySelector("[data-reading]");
const isUnread = (form) => hasFiles(form) && !("read" in readingIn(form).dataset);

function say(step, refusal = "") {
  document.getElementById("_step").textContent = step;
  Object.assign(document.getElementById("_refusal"), { textContent: refusal, hidden: !refusal });
}

function preview(form, options = {}) {
  const reading = readingIn(form);
  const body = new FormData(form);
  for (const [name, value] of Object.entries(options)) body.set(name, value);
  reading.ariaBusy = "true";
  if (!reading.hasChildNodes()) reading.textContent = "Reading…";
  const shown = write("POST", form.getAttribute("action"), body)
    .then((response) => response.text())
    .then((html) => {
      if (previews.get(form) !== shown) return;
      update(reading, readingIn(parsed(html)));
      reading.ariaBusy = null;
      if (form === observations) suggestName(reading.dataset.station);
    })
    .catch((error) => {
      if (previews.get(form) !== shown) return;
      if (!reading.children.length) reading.replaceChildren();
      reading.ariaBusy = null;
      delete reading.dataset.read;
      reading.querySelector("[data-refusal]")?.remove();
      const refusal = Object.assign(document.createElement("p"), { textContent: error.message });
      refusal.className = "note alarm";
      refusal.dataset.refusal = "";
      reading.prepend(refusal);
    });
  previews.set(form, shown);
}

function suggestName(station) {
  const field = settings.elements.station;
  if (field.value !== (field.dataset.suggested ?? "")) return;
  const name = station || observations.elements.file.files[0].name.split(".")[0];
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[^\w.-]+/g, "-");
  field.value = field.dataset.suggested = plain.replace(/^[_.-]+|-+$/g, "").slice(0, 64);
}

function filesChanged(form, options) {
  if (form === observations && hasFiles(form)) suggestName();
  // What was said of other files does not hold for these.
  previews.delete(form);
  readingIn(form).replaceChildren();
  readingIn(form).ariaBusy = null;
  document.getElementById("_source").hidden = settings.elements.source.disabled = !hasFiles(runs);
  if (hasFiles(form)) preview(form, options);
}

for (const form of [observations, runs]) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    say("");
    if (target.type === "file") filesChanged(form);
    else if (target.name) preview(form);
  });
}

function isSettled(form) {
  if (!form.reportValidity()) return false;
  if (!isUnread(form)) return true;
  throw new Error(`The files cannot be read yet. ${form.querySelector("[data-refusal]").textContent}`);
}

async function store() {
  const { station, source, hours, schedule } = Object.fromEntries(new FormData(settings));
  say("Storing the observations…");
  const { station: named, stepHours } = readingIn(observations).dataset;
  const files = new FormData(observations);
  if (!named) files.set("name", station);
  const created = await write("POST", "/v1/datasets/upload", files);
  const dataset = (await created.json()).id;
  try {
    if (source) {
      say("Storing the runs…");
      await write("POST", `/v1/datasets/${dataset}/guidance/${source}/upload`, new FormData(runs));
    }
    const length = Math.max(Math.floor(hours / stepHours), 1);
    const leads = Array.from({ length }, (_, index) => `PT${(index + 1) * stepHours}H`);
    await write("PUT", `/v1/forecasters/${station}`, JSON.stringify({ dataset, leads, schedule }), {
      "Content-Type": "application/json",
      "If-None-Match": "*",
    });
  } catch (error) {
    await write("DELETE", `/v1/datasets/${dataset}`);
    const taken = `There is already a station called ${station}; choose another name.`;
    throw new Error(`${error.status === 412 ? taken : error.message} Nothing was stored.`);
  }
  location.assign(`/stations/${station}`);
}

settings.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = settings.querySelector("button");
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    await Promise.all(previews.values());
    for (const form of [observations, runs].filter(isUnread)) preview(form);
    await Promise.all(previews.values());
    if (isSettled(observations) && isSettled(runs)) await store();
  } catch (error) {
    say("", error.message);
  } finally {
    button.ariaBusy = null;
  }
});

async function chooseExample() {
  readingIn(observations).textContent = "Generating…";
  const example = await (await fetch(address("/add/example"))).json();
  for (const [kind, form] of Object.entries({ observations, runs })) {
    const { name, content, options } = example[kind];
    const chosen = new DataTransfer();
    chosen.items.add(new File([content], name));
    form.elements.file.files = chosen.files;
    filesChanged(form, options);
    await previews.get(form);
  }
}

if (main.querySelector("[data-example]")) {
  const failed = () => (readingIn(observations).textContent = "That failed; reload this page.");
  previews.set(settings, chooseExample().catch(failed));
}
