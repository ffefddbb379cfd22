// The address says what is shown, so Reload and Back keep the scene. Also the keys that both pages have.
let index = [];

async function route() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const place = index.findIndex((scene) => scene.name === asked.get("scene"));
  $("overview").hidden = place >= 0;
  $("scene").hidden = $("place").hidden = place < 0;
  if (place < 0) {
    current.name = null;
    overview.show((index = await source.index()));
    return;
  }
  $("name").textContent = index[place].name;
  for (const [id, other] of [["previous", index[place - 1]], ["next", index[place + 1]]]) {
    if (other) $(id).href = linkTo(other.name);
    else $(id).removeAttribute("href");
  }
  await current.open(index[place].name, Number(asked.get("object")));
}

const shortcuts = {
  PageUp: () => $("previous").click(),
  PageDown: () => $("next").click(),
  ArrowUp: () => current.goTo(table.neighbour(-1)),
  ArrowDown: () => current.goTo(table.neighbour(1)),
  Escape: () => current.select([], []),
  0: () => picture.fit(),
  "+": () => picture.zoomBy(1.5),
  "=": () => picture.zoomBy(1.5),
  "-": () => picture.zoomBy(1 / 1.5),
  o: () => $("show-outlines").click(),
  p: () => $("show-saliency").click(),
};

addEventListener("keydown", (event) => {
  const name = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.key.length > 1 ? event.key : event.key.toLowerCase());
  const typing = event.target.matches("input:not([type=checkbox]), select") || document.querySelector("dialog[open]");
  const needsScene = !name.startsWith("Page") && name !== "Ctrl+s";
  if (!shortcuts[name] || event.altKey || (typing && name !== "Ctrl+s")) return;
  if (needsScene ? $("scene").hidden || !current.scene : name !== "Ctrl+s" && $("scene").hidden) return;
  event.preventDefault();
  shortcuts[name]();
});

async function start() {
  index = await source.index();
  for (const scene of index) for (const [, , , label] of scene.ranked) colourOf(label);
  if (index.length === 1 && !location.hash) history.replaceState(null, "", linkTo(index[0].name));
  addEventListener("hashchange", route);
  addEventListener("unhandledrejection", (event) => current.notify(event.reason.message));
  await route();
}
