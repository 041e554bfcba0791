// Pages are rendered by the server. This signs in from a link, and updates the playground in place.

const TYPING_MS = 150;

function signInFromLink() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  const form = document.querySelector("#sign-in");
  if (form) {
    form.elements.key.value = ticket;
    form.submit();
  }
}

/** Return a page from this server, or null if there was a failure. */
async function load(address, options) {
  const response = await fetch(address, options).catch(() => null);
  return response?.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
}

/** Follow, dismiss and undo without losing the draft or the keyboard's place. */
function enlivenList(list) {
  const rows = () => [...list.querySelectorAll("li")];
  let busy = false;
  list.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const button = event.submitter;
    const address = `${list.action}?${new URLSearchParams(new FormData(list, button))}`;
    const place = rows().indexOf(button.closest("li"));
    const before = new Set(rows().map((row) => row.dataset.id));
    const page = await load(address);
    busy = false;
    if (!page) return location.assign(address); // which shows what went wrong
    list.replaceChildren(...page.querySelector("#list").childNodes);
    history.replaceState(null, "", address);
    for (const row of rows()) row.classList.toggle("fresh", !before.has(row.dataset.id));
    (rows()[place]?.querySelector(`[name=${button.name}]`) ?? list.querySelector("h2")).focus();
  });
}

function enlivenDraft(form) {
  const tags = form.querySelector("#tags");
  let latest;
  form.addEventListener("input", () => {
    clearTimeout(latest);
    const mine = setTimeout(async () => {
      const page = await load(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
      if (mine !== latest) return;
      tags.replaceChildren(...(page?.body.childNodes ?? ["No answer. Load the page again."]));
    }, TYPING_MS);
    latest = mine;
  });
}

signInFromLink();
addEventListener("hashchange", signInFromLink);
document.querySelectorAll("#list").forEach(enlivenList);
document.querySelectorAll("#draft").forEach(enlivenDraft);
