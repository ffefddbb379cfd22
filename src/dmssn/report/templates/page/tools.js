// What only `dmssn view` has in a scene: the tools, pixels' spectra, and pictures at any zoom in any bands.
(() => {
  const DRAWN = ["split", "merge", "brush", "erase"];
  const SETTLING = 150; // milliseconds after the last move, before a sharper picture is asked for
  const buttons = [...document.querySelectorAll("[data-tool]")];
  const bandChoices = [...$("bands").querySelectorAll("select")];
  let [tool, axis, timer, latest] = ["look", [], null, 0];
  let steps = Promise.resolve();

  const radius = () => (["brush", "erase"].includes(tool) ? Math.min(500, Math.max(0, Number($("radius").value))) : 0);

  function pick(button) {
    tool = button.dataset.tool;
    for (const other of buttons) other.setAttribute("aria-pressed", other === button);
    $("hint").textContent = button.title.slice(3);
    picture.set({ drawing: DRAWN.includes(tool) && { radius } });
  }

  // Steps are sent one after another, in the order in which they were made.
  function step(what, content) {
    const scene = current.name;
    steps = steps.then(async () => {
      $("stage").classList.add("busy");
      try {
        const answer = await ask(what, { scene, ...content });
        saving.changed();
        if (answer.name === current.name) await current.show(answer);
        else if (what === "undo") location.hash = linkTo(answer.name);
      } catch (error) {
        current.notify(error.message);
      }
      $("stage").classList.remove("busy");
    });
    return steps;
  }

  async function lookAt([row, col], event) {
    const object = picture.objectAt([row, col]);
    const values = await ask("pixel", { scene: current.name, points: [[row, col]] });
    const kept = event.shiftKey ? current.pixels : [];
    const order = axis.map((_, band) => band).sort((a, b) => axis[a] - axis[b]);
    const colour = CURVE_COLOURS[(kept.length + 1) % CURVE_COLOURS.length];
    const pixel = { row, col, colour, x: order.map((band) => axis[band]), y: order.map((band) => values[band]) };
    current.notify(null);
    await current.select(object ? [object.id] : [], [...kept, pixel]);
  }

  picture.events.click = (point, event) => {
    if (!current.scene) return;
    const label = tool === "drop" ? "background" : $("label").value.trim() || "object";
    if (tool === "look") lookAt(point, event);
    else if (tool === "keep" || tool === "drop") step("click", { points: [point], label });
    else step("edit", { edit: tool, points: [point] });
  };
  picture.events.stroke = (points) => current.scene && step("edit", { edit: tool, points, radius: radius() });

  function fetchPicture(window) {
    const chosen = bandChoices.map((choice) => choice.value);
    const side = Math.min(3000, Math.round(devicePixelRatio * Math.sqrt($("stage").clientWidth * $("stage").clientHeight)));
    return source.picture({ scene: current.name, window, side, bands: chosen.includes("") ? [] : chosen.map(Number) });
  }

  async function sharpen() {
    const [{ shape }, box, ticket] = [picture.state, picture.ranges(), ++latest];
    if (!shape) return;
    const within = (value, size) => Math.min(size, Math.max(0, Math.round(value)));
    const window = [within(box.top, shape[0]), within(box.left, shape[1]), within(box.bottom + 1, shape[0]), within(box.right + 1, shape[1])];
    const area = (window[2] - window[0]) * (window[3] - window[1]);
    const image = area > 0 && area < shape[0] * shape[1] && (await fetchPicture(window));
    if (ticket === latest && (image || picture.state.detail)) picture.set({ detail: image && { image, window } });
  }

  async function repaint() {
    const name = current.name;
    const base = await fetchPicture(null);
    if (name === current.name) await picture.set({ base, detail: null });
  }

  picture.events.moved = () => {
    clearTimeout(timer);
    timer = setTimeout(sharpen, SETTLING);
  };

  for (const choice of bandChoices) {
    // One band is shown in grey until the others are chosen; "auto" in any brings back the usual picture.
    choice.oninput = async () => {
      for (const other of bandChoices) if (!other.value || !choice.value) other.value = choice.value;
      await repaint();
      sharpen();
    };
  }

  current.onopened = async (name, frame) => {
    latest++;
    const facts = await source.facts(name).catch(() => null); // the scene itself will say why
    if (!facts || name !== current.name) return;
    const before = String(axis);
    axis = facts.wavelengths ?? Array.from({ length: facts.shape[2] }, (_, band) => band);
    const option = (value, band) => new Option(facts.wavelengths ? `${Math.round(value)} nm` : value, band);
    if (String(axis) !== before) for (const choice of bandChoices) choice.replaceChildren(new Option("auto", ""), ...axis.map(option));
    frame(facts.shape);
    await repaint();
  };

  current.onshown = (scene) => {
    $("model").textContent = scene.model;
    $("labels").replaceChildren(...scene.labels.map((label) => new Option(label)));
  };
  current.unsaved = "This scene's files hold an earlier result. Apply to all replaces it.";

  const resize = (factor, least) => ($("radius").value = Math.max(least, Math.round($("radius").value * factor)));
  for (const button of buttons) button.onclick = shortcuts[button.dataset.key] = () => pick(button);
  $("undo").onclick = shortcuts["Ctrl+z"] = () => step("undo", {});
  $("label").onfocus = () => pick(buttons.find((button) => button.dataset.tool === "keep"));
  $("label").onkeydown = (event) => event.key === "Enter" && $("label").blur();
  $("stage").addEventListener("pointerdown", () => document.activeElement.blur());
  shortcuts["["] = () => ($("radius").value = Math.floor($("radius").value / 1.5));
  shortcuts["]"] = () => resize(1.5, Number($("radius").value) + 1);
  pick(buttons[0]);
})();
