// <blogroll-blogs> and <blogroll-tags>: web components that talk to the service that this file came from.
// Titles and tags are users' text, so they enter the page only as text nodes and attribute values.

const SERVICE = new URL("..", import.meta.url);
const TYPING_MS = 150;
const SEEN_MS = 1000; // suggestions that flash by during typing are not impressions
const BATCH_MS = 300;

const REASONS = {
  similar: "Like blogs you follow",
  interests: "Matches your interests",
  activity: "Based on your likes",
  follows_you: "Follows you",
  network: "Popular in your circle",
  popular: "Popular",
  new: "New here",
};

const STYLE = new CSSStyleSheet();
STYLE.replaceSync(`
  :host { display: block; --accent: var(--blogroll-accent, currentColor);
    --line: color-mix(in srgb, currentColor 16%, transparent);
    --wash: color-mix(in srgb, var(--accent) 12%, transparent); }
  :host([hidden]), [hidden] { display: none !important; }
  * { box-sizing: border-box; overflow-wrap: anywhere; }
  :is(a, button):focus-visible, [part=field]:has(input:focus) { outline: 2px solid var(--accent); outline-offset: 1px; }
  ul { margin: 0; padding: 0; list-style: none; }
  button, input { padding: 0; border: 0; background: none; color: inherit; font: inherit; }
  button { cursor: pointer; }
  [part=dismiss], [part=remove] { flex: none; width: 1.7em; min-height: 1.7em; opacity: 0.65; }
  [part=dismiss]:hover, [part=remove]:hover { opacity: 1; }

  [part=heading] { margin: 0 0 0.5em; font-size: 1em; font-weight: 600; }
  [part=blog] { display: flex; align-items: center; gap: 0.4em; padding: 0.55em 0; border-top: 1px solid var(--line); }
  [part=blog] div { flex: 1; }
  [part=title] { color: inherit; font-weight: 600; text-decoration: none; }
  [part=title][href]:hover { text-decoration: underline; }
  [part=reason] { display: block; font-size: 0.82em; opacity: 0.72; }
  [part=follow] { flex: none; padding: 0.3em 0.85em; border: 1px solid; border-radius: 1em; color: var(--accent); font-size: 0.88em; }
  [part=follow]:hover { background: var(--wash); }
  [part=follow][aria-disabled=true] { border-color: transparent; background: var(--wash); cursor: default; }

  [part=field], [part=suggestions] { display: flex; flex-wrap: wrap; gap: 0.35em; }
  [part=field] { padding: 0.35em; border: 1px solid color-mix(in srgb, currentColor 28%, transparent); border-radius: 7px; }
  [part=field] ul { display: contents; }
  [part=input] { flex: 1; min-width: 7em; padding: 0.15em 0.4em; outline: 0; font-size: max(1em, 16px); }
  [part=suggestions] { min-height: 1.8em; margin-top: 0.5em; }
  [part=tag], [part=suggestion] { display: flex; align-items: center; padding-left: 0.7em; border-radius: 1em; font-size: 0.9em; }
  [part=tag] { background: var(--wash); color: var(--accent); }
  [part=suggestion] { border: 1px solid var(--line); }
  [part=suggestion]:hover { border-color: var(--accent); }
`);

function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(key, value);
    else if (value != null) made.setAttribute(key, value);
  }
  made.append(...children);
  return made;
}

function cross(part, label, click) {
  return element("button", { part, type: "button", "aria-label": label, title: label, click }, "×");
}

function commaSeparated(text) {
  return (text ?? "").split(",").map((each) => each.trim()).filter(Boolean);
}

function distinct(tags) {
  return [...new Map(tags.map((tag) => [tag.normalize("NFKC").toLowerCase(), tag])).values()];
}

/** What both components share. A subclass provides `refresh()`, which runs when its attributes change. */
class Widget extends HTMLElement {
  #unsent = [];
  #timer;
  #round = 0;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [STYLE];
  }

  connectedCallback() {
    this.refreshIn(0);
  }

  attributeChangedCallback() {
    this.refreshIn(0);
  }

  /** `refresh` is given a function that tells whether its answer is still wanted. */
  refreshIn(milliseconds) {
    const round = ++this.#round;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (this.isConnected && this.getAttribute("token")) this.refresh(() => round === this.#round);
    }, milliseconds);
  }

  /** Return false if a listener called `preventDefault()`. */
  emit(name, detail) {
    const options = { detail, bubbles: true, composed: true, cancelable: true };
    return this.dispatchEvent(new CustomEvent(`blogroll-${name}`, options));
  }

  /** Return the reply, or null once the page has been told of the failure. */
  async post(path, body, options = {}) {
    const headers = { Authorization: `Bearer ${this.getAttribute("token")}`, "Content-Type": "application/json" };
    let status = 0;
    try {
      const request = { method: "POST", headers, body: JSON.stringify(body), credentials: "omit", ...options };
      const response = await fetch(new URL(path, SERVICE), request);
      status = response.status;
      const reply = await response.json();
      if (response.ok) return reply;
      throw new Error(reply.detail);
    } catch (error) {
      this.emit("error", { status, message: error.message });
      return null;
    }
  }

  /** Impressions wait for each other. Anything else leaves at once, since the page may be about to close. */
  async report(event) {
    this.#unsent.push(event);
    if (event.kind === "impression") await new Promise((resume) => setTimeout(resume, BATCH_MS));
    const events = this.#unsent.splice(0);
    if (events.length) await this.post("events", { events }, { keepalive: true });
  }
}

class Blogs extends Widget {
  static observedAttributes = ["token", "k", "link", "interests", "language"];

  #heading = element("slot", { name: "heading" });
  #list = element("ul", {});
  #frame = element("section", { hidden: "" }, element("h2", { part: "heading" }, this.#heading), this.#list);
  #shown = [];
  #replacing = Promise.resolve();

  constructor() {
    super();
    this.shadowRoot.append(this.#frame);
  }

  async refresh(wanted) {
    const reply = await this.#ask(Number(this.getAttribute("k") ?? 5), []);
    if (!wanted()) return;
    const ours = reply && (!reply.variant || this.emit("variant", { variant: reply.variant }));
    this.#shown = [];
    this.#heading.textContent = reply?.basis === "popular" ? "Popular blogs" : "Who to follow";
    this.#list.replaceChildren(...(ours ? this.#rows(reply) : []));
    this.#frame.hidden = !this.#list.children.length;
  }

  #ask(k, exclude) {
    const [interests, language] = ["interests", "language"].map((name) => commaSeparated(this.getAttribute(name)));
    return this.post("recommend/blogs", { k, exclude, interests, language });
  }

  #rows(reply) {
    this.#shown.push(...reply.blogs.map((blog) => blog.id));
    return reply.blogs.map((blog) => this.#row(blog, { blog: blog.id, recommendation: reply.id }));
  }

  #row({ id, title, reason }, about) {
    const name = title || id;
    const href = this.getAttribute("link")?.replaceAll("{id}", encodeURIComponent(id));
    const click = () => href && this.report({ kind: "click", ...about });
    const why = reason.tags.length ? `About ${reason.tags.join(", ")}` : REASONS[reason.kind];
    const follow = { part: "follow", type: "button", click: (event) => this.#follow(event.target, about) };
    const row = element(
      "li",
      { part: "blog" },
      element(
        "div",
        {},
        element("a", { part: "title", href, click, auxclick: (event) => event.button === 1 && click() }, name),
        element("span", { part: "reason" }, why),
      ),
      element("button", { ...follow, "aria-description": name }, "Follow"),
      cross("dismiss", `Not interested in ${name}`, () => this.#dismiss(row, about)),
    );
    const sight = new IntersectionObserver(
      (entries) => {
        if (!entries.some((entry) => entry.intersectionRatio >= 0.5)) return;
        sight.disconnect();
        this.report({ kind: "impression", ...about });
      },
      { threshold: 0.5 },
    );
    sight.observe(row);
    return row;
  }

  /** Following is the site's to do: a token cannot. */
  async #follow(button, about) {
    if (button.ariaDisabled === "true") return;
    const work = [];
    button.ariaDisabled = "true";
    this.emit("follow", { ...about, waitUntil: (promise) => work.push(promise) });
    const outcomes = await Promise.allSettled(work);
    // A fetch that was refused still resolves.
    const failed = outcomes.some(({ status, value }) => status === "rejected" || value?.ok === false);
    if (failed) button.ariaDisabled = null;
    else button.textContent = "Following";
  }

  #dismiss(row, about) {
    (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("[part=dismiss]").focus();
    row.remove();
    const [stored, shown] = [this.report({ kind: "dismiss", ...about }), this.#shown];
    // One at a time, or two quick dismissals would get the same replacement.
    this.#replacing = this.#replacing.then(async () => {
      await stored;
      const reply = await this.#ask(1, shown);
      if (reply && shown === this.#shown) this.#list.append(...this.#rows(reply));
      this.#frame.hidden = !this.#list.children.length;
    });
  }
}

class Tags extends Widget {
  static formAssociated = true;
  static observedAttributes = ["token", "for", "blog", "post", "value"];

  #form = this.attachInternals();
  #tags = [];
  #seen = new Set();
  #dismissed = new Set(); // a visitor's dismissals are stored nowhere else
  #chosen = element("ul", { "aria-label": "Chosen tags" });
  #suggestions = element("ul", { part: "suggestions", "aria-label": "Suggested tags" });
  #input = element("input", {
    part: "input",
    placeholder: "Add a tag",
    "aria-label": "Add a tag",
    autocomplete: "off",
    autocapitalize: "none",
    input: (event) => this.#typed(event),
    keydown: (event) => this.#pressed(event),
  });
  #draftChanged = (event) => this.#draft?.contains(event.target) && this.refreshIn(TYPING_MS);
  #root;

  constructor() {
    super();
    this.shadowRoot.append(element("div", { part: "field" }, this.#chosen, this.#input), this.#suggestions);
  }

  connectedCallback() {
    super.connectedCallback();
    this.#root = this.getRootNode();
    this.#root.addEventListener("input", this.#draftChanged);
  }

  disconnectedCallback() {
    this.#root.removeEventListener("input", this.#draftChanged);
  }

  attributeChangedCallback(name) {
    if (name === "value") this.formResetCallback();
    else this.refreshIn(0);
  }

  formResetCallback() {
    this.#input.value = "";
    this.value = commaSeparated(this.getAttribute("value"));
  }

  get value() {
    return [...this.#tags];
  }

  set value(tags) {
    this.#tags = distinct(tags);
    this.#fillForm();
    const chip = (tag) => {
      const remove = () => this.#choose(this.#tags.filter((other) => other !== tag));
      return element("li", { part: "tag" }, tag, cross("remove", `Remove ${tag}`, remove));
    };
    this.#chosen.replaceChildren(...this.#tags.map(chip));
    this.refreshIn(0);
  }

  get #draft() {
    return this.#root?.getElementById(this.getAttribute("for"));
  }

  async refresh(wanted) {
    const reply = await this.post("recommend/tags", {
      text: this.#draft?.value ?? this.#draft?.innerText,
      tags: this.#tags,
      prefix: this.#input.value,
      blog: this.getAttribute("blog"),
      post: this.getAttribute("post"),
    });
    if (!wanted()) return;
    const tags = (reply?.tags ?? []).map(({ tag }) => tag).filter((tag) => !this.#dismissed.has(tag));
    if (this.#suggestions.contains(this.shadowRoot.activeElement)) this.#input.focus();
    this.#suggestions.replaceChildren(...tags.map((tag) => this.#suggestion(tag, reply.id)));
    setTimeout(() => wanted() && reply && this.#noteSeen(tags, reply.id), SEEN_MS);
  }

  #noteSeen(tags, recommendation) {
    const fresh = tags.filter((tag) => !this.#seen.has(tag));
    for (const tag of fresh) this.#seen.add(tag);
    if (fresh.length && this.checkVisibility()) this.report({ kind: "impression", tags: fresh, recommendation });
  }

  #suggestion(tag, recommendation) {
    const settle = (kind) => {
      this.#noteSeen([tag], recommendation);
      this.report({ kind, tags: [tag], recommendation });
      item.remove();
      this.#input.focus();
    };
    const take = () => {
      settle("click");
      this.#input.value = "";
      this.#choose([...this.#tags, tag]);
    };
    const dismiss = () => {
      settle("dismiss");
      this.#dismissed.add(tag);
    };
    const item = element(
      "li",
      { part: "suggestion" },
      element("button", { part: "add", type: "button", "aria-label": `Add ${tag}`, click: take }, tag),
      cross("dismiss", `Never suggest ${tag}`, dismiss),
    );
    return item;
  }

  #choose(tags) {
    this.value = tags;
    this.#input.focus();
    this.dispatchEvent(new Event("change", { bubbles: true }));
  }

  #withTyped() {
    const typed = commaSeparated(this.#input.value).map((tag) => tag.replace(/^#+/, ""));
    return distinct([...this.#tags, ...typed.filter(Boolean)]);
  }

  /** A tag that was typed but not yet entered is sent too, rather than lost. */
  #fillForm() {
    const [entries, name] = [new FormData(), this.getAttribute("name")];
    if (name) for (const tag of this.#withTyped()) entries.append(name, tag);
    this.#form.setFormValue(entries);
  }

  #commit() {
    const tags = this.#withTyped();
    this.#input.value = "";
    this.#choose(tags);
  }

  #typed(event) {
    this.#fillForm();
    if (!event.isComposing && this.#input.value.includes(",")) this.#commit();
    else this.refreshIn(TYPING_MS);
  }

  #pressed(event) {
    if (event.isComposing) return; // Enter then belongs to the input method
    if (event.key === "Enter") this.#commit();
    else if (event.key === "ArrowDown") this.#suggestions.querySelector("button")?.focus();
    else if (event.key === "Backspace" && !this.#input.value && !event.repeat) this.#choose(this.#tags.slice(0, -1));
    else return;
    event.preventDefault();
  }
}

customElements.define("blogroll-blogs", Blogs);
customElements.define("blogroll-tags", Tags);
