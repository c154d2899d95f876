// Live forms, selecting many feeds, dropping a file, and an import's progress. The server makes all HTML.

let queue = Promise.resolve();
let waiting = 0;
let timer = null;
let isLeaving = false;

const stateOf = (field) => (["radio", "checkbox"].includes(field.type) ? "checked" : "value");

/** Returns a function that carries what is entered from now on into the redrawn fields that the server left as they were. */
function rememberEntries(form) {
  const sent = [...form.elements].map((field) => [field, field[stateOf(field)]]);
  return () => {
    for (const [old, was] of sent) {
      const [fresh, state] = [document.getElementById(old.id), stateOf(old)];
      if (old[state] !== was && fresh?.[state] === was) fresh[state] = old[state];
    }
  };
}

/** Posts the form, and replaces the page's outputs, and with `redraw` its inputs, by those of the answer. */
export function update(form, extra = {}, redraw = true) {
  clearTimeout(timer);
  isLeaving = false;
  form.ariaBusy = String(++waiting > 0);
  queue = queue.then(async () => {
    const body = new URLSearchParams([...new FormData(form), ...Object.entries(extra)]);
    const restoreEntries = rememberEntries(form);
    const answer = await fetch(form.getAttribute("action"), { method: "POST", body });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.querySelector("[data-output]")) throw new Error(page.querySelector("[role=alert]")?.textContent ?? "Log in again, in another tab.");
    const focused = document.activeElement.id;
    for (const old of document.querySelectorAll(redraw ? "[data-input], [data-output]" : "[data-output]")) {
      const fresh = page.getElementById(old.id);
      if (fresh && old.isConnected) old.replaceWith(fresh);
    }
    restoreEntries();
    if (document.activeElement === document.body) document.getElementById(focused)?.focus();
    form.dispatchEvent(new Event("updated"));
  }).catch((error) => isLeaving || alert(`The page could not be updated. ${error.message}`))
    .finally(() => { form.ariaBusy = String(--waiting > 0 || isLeaving); });
}

/** Returns a promise of the result of all that was clicked, or null if the form shows it already. */
export const pending = () => (waiting ? queue : null);

// A browser cuts off a page's requests when it leaves, which is no failure to report.
function leave() {
  clearTimeout(timer);
  isLeaving = true;
}
addEventListener("beforeunload", leave);
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  leave();
  event.target.ariaBusy = "true";
});

for (const form of document.querySelectorAll("form[data-live]")) {
  form.addEventListener("input", ({ target }) => {
    if (target.closest("[data-redraw]")) return update(form);
    if (target.type === "radio" || target.id.startsWith("new_") || target.id === "category") return;
    clearTimeout(timer);
    timer = setTimeout(() => update(form, {}, false), 200);
  });
}

for (const box of document.querySelectorAll("[data-select]")) {
  box.addEventListener("change", () => {
    for (const each of box.closest(box.dataset.select).querySelectorAll("input[type=checkbox]")) each.checked = box.checked;
  });
}

const drop = document.querySelector("form[data-drop]");
if (drop) {
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    drop.elements.file.files = event.dataTransfer.files;
    drop.querySelector("button").click();
  });
}

async function follow(banner) {
  const bar = banner.querySelector("progress");
  for (let left = 1; left; ) {
    await new Promise((resume) => setTimeout(resume, 700));
    left = (await (await fetch("/progress")).json()).untried;
    banner.querySelector("span").textContent = left;
    bar.value = bar.max - left;
  }
  // Loading the page again would lose a selection, what is being typed, or a click that leads elsewhere.
  if (isLeaving || document.querySelector("input:checked, input:focus")) banner.textContent = "All feeds have been fetched.";
  else location.reload();
}
document.querySelectorAll("[data-progress]").forEach(follow);
